"""Read a registry file: parse its YAML, and expand ``each`` within fixed limits."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from factorzoo._utils.encoding import decode_text
from factorzoo._utils.errors import FactorzooError, unknown
from factorzoo.registry.entries import KINDS, Entry, parse_entry, validate_name

MAX_VALUES = 1_000_000  # in one file, with its aliases and its `each` lists expanded
MAX_DEPTH = 20
MAX_BYTES = 4 << 20
_VALUES_PER_ENTRY = 50  # charged in advance, so that a huge `each` is rejected before it is expanded


def read_entries(path: Path, *, is_builtin: bool = False) -> Iterator[tuple[str, str, Entry]]:
    """Yield each entry of the file as (kind, name, entry), with ``each`` expanded."""
    expander = _EntryExpander()
    for kind, section in _load_yaml(path, is_builtin).items():
        if kind not in KINDS:
            raise FactorzooError(f"{path}: {unknown('section', str(kind), KINDS)}")
        if not section:
            continue
        if not isinstance(section, dict):
            raise FactorzooError(f"{path}: `{kind}` must map names to entries, got {type(section).__name__}.")
        for name_pattern, template in section.items():
            try:
                for name, mapping in expander.expand_entry(str(name_pattern), template):
                    yield kind, validate_name(name), parse_entry(kind, mapping)
            except FactorzooError as error:
                raise FactorzooError(f"{path}, entry {name_pattern!r}: {error}") from None


def _load_yaml(path: Path, is_builtin: bool) -> dict[object, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise FactorzooError(f"{path} is over {MAX_BYTES >> 20} MB. Use `each` for families of entries.")
    # The built-in files are UTF-8. Importing the decoding library for them would slow every command.
    text = path.read_text(encoding="utf-8") if is_builtin else decode_text(path.read_bytes(), str(path))
    try:
        document = yaml.load(text, _UniqueKeyLoader) or {}
    except (yaml.YAMLError, ValueError, LookupError, AttributeError, RecursionError) as error:
        raise FactorzooError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    if not isinstance(document, dict):
        raise FactorzooError(f"{path} must be a mapping with sections such as `factors:`.")
    return document


class _UniqueKeyLoader(yaml.composer.Composer, yaml.CSafeLoader):
    """The safe loader, but a duplicate key is an error where YAML would keep the last.

    Nodes are composed in Python, where deep nesting raises an error; in C it would crash the process.
    """

    def __init__(self, text: str) -> None:
        yaml.CSafeLoader.__init__(self, text)
        yaml.composer.Composer.__init__(self)
        self._flattened_nodes: set[yaml.MappingNode] = set()

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        if node in self._flattened_nodes:
            return
        line_by_key: dict[str, int] = {}
        for key, _ in node.value:
            text, line = str(key.value) if key.id == "scalar" else "", key.start_mark.line + 1
            if text in line_by_key:
                raise ValueError(f"{text!r} is defined twice, on lines {line_by_key[text]} and {line}")
            line_by_key[text] = line
        self._flattened_nodes.add(node)
        super().flatten_mapping(node)
        # Merging one anchor repeatedly would otherwise grow the list exponentially.
        node.value = list({id(key): (key, value) for key, value in node.value}.values())


class _EntryExpander:
    """Expands the entries of one file, counting the values that they produce."""

    def __init__(self) -> None:
        self._value_count = 0

    def expand_entry(self, name_pattern: str, template: object) -> Iterator[tuple[str, object]]:
        """Yield (name, entry) for each combination of ``each``.

        A list gives a placeholder's values. A mapping gives
        labels for the name, and values for the entry.
        """
        template = self._substitute(template, {})  # a copy, since an alias may share the original
        each = template.pop("each", {}) if isinstance(template, dict) else {}
        if not isinstance(each, dict) or not all(isinstance(c, list | dict) and c for c in each.values()):
            raise FactorzooError("`each` must map every placeholder to a non-empty list of values.")
        labelled_choices = [
            list(choices.items()) if isinstance(choices, dict) else [(value, value) for value in choices]
            for choices in each.values()
        ]
        self._count_values(_VALUES_PER_ENTRY * math.prod(map(len, labelled_choices)))
        placeholders = [f"{{{key}}}" for key in each]
        for combination in itertools.product(*labelled_choices):
            name, values = name_pattern, {}
            for placeholder, (label, value) in zip(placeholders, combination, strict=True):
                name = name.replace(placeholder, str(label))
                values[placeholder] = value
            yield name, self._substitute(template, values)

    def _substitute(self, node: object, values: Mapping[str, object], depth: int = 0) -> object:
        """Return a copy of `node` with placeholders replaced. A placeholder alone keeps its value's type."""
        self._count_values(1, depth)
        if isinstance(node, dict):
            return {
                _substitute_in_text(key, values): self._substitute(value, values, depth + 1)
                for key, value in node.items()
            }
        if isinstance(node, list):
            return [self._substitute(value, values, depth + 1) for value in node]
        if isinstance(node, str) and node in values:
            return values[node]
        return _substitute_in_text(node, values)

    def _count_values(self, count: int, depth: int = 0) -> None:
        self._value_count += count
        if self._value_count > MAX_VALUES or depth > MAX_DEPTH:
            raise FactorzooError(f"The file expands to over {MAX_VALUES:,} values or {MAX_DEPTH} levels.")


def _substitute_in_text(node: object, values: Mapping[str, object]) -> object:
    if isinstance(node, str):
        return re.sub(r"\{\w+\}", lambda match: str(values.get(match[0], match[0])), node)
    return node
