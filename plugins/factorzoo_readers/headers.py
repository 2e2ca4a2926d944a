"""Matching a layout's columns to a file's header."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import factorzoo as fz
from factorzoo.files import (
    Source,
    Table,
    create_headerless_table,
    describe_source,
    find_table,
    normalize_column_name,
)

ColumnNames = dict[str, str | list[str]]
"""Maps each field to its column name in the file, or to alternative names in order of preference."""

_MAX_CACHED_HEADERS = 64


class _Condition(NamedTuple):
    """Requires that a header has at least one of `keys`, or none of them if `is_negated`."""

    keys: frozenset[str]
    is_negated: bool = False

    def is_satisfied(self, header_keys: frozenset[str]) -> bool:
        return self.keys.isdisjoint(header_keys) == self.is_negated


class HeaderMatcher:
    """Finds a layout's table in a source, and the layout's fields in that table.

    A header matches if it has a column for every field of `columns` that is not in `optional_fields`.
    If `requires` is not empty, the header must instead satisfy one of its expressions: column names
    separated by spaces, with ``|`` for "or" and ``!`` for "not". `names` is the header of a headerless file.
    """

    def __init__(
        self,
        columns: Mapping[str, str | Sequence[str]],
        requires: Sequence[str] = (),
        names: Sequence[str] = (),
        optional_fields: Collection[str] = (),
    ) -> None:
        if not columns:
            raise fz.FactorzooError("`columns` must map at least one field to a column name, got none.")
        self.names = names
        self._columns = columns
        self._requires = requires
        self._cached_matches: dict[frozenset[str], bool] = {}  # thousands of files share one header
        self._required_fields = [field for field in columns if field not in optional_fields]
        if names:
            missing_columns = self.find_missing_columns(frozenset(map(normalize_column_name, names)))
            if missing_columns:
                raise fz.FactorzooError(f"The column {missing_columns[0]!r} is not among `names`.")

    @cached_property
    def _keys_by_field(self) -> dict[str, list[str]]:
        return {
            field: [normalize_column_name(name) for name in fz.listed(names)]
            for field, names in self._columns.items()
        }

    @cached_property
    def _alternatives(self) -> tuple[tuple[_Condition, ...], ...]:
        """The alternative sets of conditions. A header must satisfy all conditions of one set."""
        if self._requires:
            return tuple(tuple(map(_parse_condition, expression.split())) for expression in self._requires)
        return (tuple(_Condition(frozenset(self._keys_by_field[field])) for field in self._required_fields),)

    def accepts_header(self, keys: frozenset[str]) -> bool:
        """Return whether a header with the normalized column names `keys` matches."""
        is_match = self._cached_matches.get(keys)
        if is_match is None:
            is_match = any(
                all(condition.is_satisfied(keys) for condition in conditions)
                for conditions in self._alternatives
            )
            if len(self._cached_matches) < _MAX_CACHED_HEADERS:
                self._cached_matches[keys] = is_match
        return is_match

    def find_missing_columns(self, keys: frozenset[str] = frozenset()) -> list[str]:
        """Return the preferred name of each required column that is not among the normalized names `keys`."""
        fields = [field for field in self._required_fields if keys.isdisjoint(self._keys_by_field[field])]
        return list(dict.fromkeys(name for field in fields for name in fz.listed(self._columns[field])[:1]))

    def find_table(self, source: Source) -> Table | None:
        """Return the table below a matching header, or the headerless table if `names` is set, or None."""
        if self.names:
            return create_headerless_table(source, self.names)
        return find_table(source, self.accepts_header)

    def has_matching_header(self, source: Source) -> bool:
        """Return whether `source` has a matching header. This is always false for a headerless layout."""
        return not self.names and self.find_table(source) is not None

    def require_table(self, source: Source, key_fields: Sequence[str]) -> Table:
        """Return the table of a source for which this layout was selected, or raise an error.

        A header that fails `requires` is accepted if it has a column for one of the `key_fields`.
        """
        table = self.find_table(source)
        if table is None and self._requires and not self.names:
            key_columns = {key for field in key_fields for key in self._keys_by_field.get(field, ())}
            table = find_table(source, lambda keys: not keys.isdisjoint(key_columns))
        if table is None:
            expected = ", ".join(self.names or self.find_missing_columns())
            raise fz.FactorzooError(
                f"{source.name} does not match the layout, which has the columns {expected}. "
                f"{describe_source(source)} Select another layout, or omit --layout."
            )
        return table

    def get_column_indices(self, table: Table) -> dict[str, int]:
        """Return the column index of each field that `table` has."""
        indices = {}
        for field, candidates in self._keys_by_field.items():
            key = next((key for key in candidates if key in table.keys), None)
            if key == "":  # several columns may be unnamed; the first is the index that pandas wrote
                indices[field] = table.keys.index(key)
            elif key is not None:
                indices[field] = table.get_column_index(key)
        return indices


def _parse_condition(term: str) -> _Condition:
    keys = frozenset(map(normalize_column_name, term.lstrip("!").split("|")))
    return _Condition(keys, is_negated=term.startswith("!"))
