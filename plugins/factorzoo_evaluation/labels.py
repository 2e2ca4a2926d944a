"""The English and Chinese labels of ``labels.yaml``."""

from collections.abc import Iterable
from functools import cache
from importlib.resources import files

import yaml

_LANGUAGES = ("en", "zh")  # in the order of each entry's texts


@cache
def _load_entries() -> dict[str, list[str]]:
    text = (files("factorzoo_evaluation") / "labels.yaml").read_text(encoding="utf-8")
    return dict(yaml.load(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)))


class Labels:
    """The labels in one language."""

    def __init__(self, language: str) -> None:
        self._language_index = _LANGUAGES.index(language)

    def __contains__(self, key: str) -> bool:
        return key in _load_entries()

    def translate(self, key: str, /, **values: object) -> str:
        """Return the label `key`, with `values` in its placeholders."""
        return _load_entries()[key][self._language_index].format(**values)

    def translate_or_default(self, key: str, default: str, /, **values: object) -> str:
        """Return the label `key`, or `default` if there is no such label."""
        return self.translate(key, **values) if key in self else default

    def translate_note(self, key: str, /, **values: object) -> str:
        """Return the note under the table or chart `key`, or an empty string if it has none."""
        return self.translate_or_default(f"{key} note", "", **values)

    def format_exposures(self, names: Iterable[str]) -> str:
        """Return `names` as a comma-separated list, with size and industry translated."""
        texts = [self.translate_or_default(f"{name} control", name) for name in names]
        return self.translate("comma").join(texts)
