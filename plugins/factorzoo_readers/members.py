"""The reader of index membership, as intervals or as dated lists."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Literal

import factorzoo as fz
from factorzoo.files import Account, Column, ColumnKind, Source
from factorzoo.market import parse_symbol
from factorzoo_readers.headers import ColumnNames, HeaderMatcher

if TYPE_CHECKING:
    import polars as pl

_FIELD_KINDS: dict[str, ColumnKind] = {
    "asset": "code",
    "index": "text",
    "start": "date",
    "end": "date",
    "date": "date",
}
_YEAR = re.compile(r"(19|20)\d\d")


class MemberTable:
    """An index's members (成分股): asset with start and end, or asset with the date of each list.

    `columns` maps those fields, and index for the index's code, to the file's column names. A blank end
    means a current member. With `end_excluded`, the end is the first day outside the index. `requires` and
    `names` are as for bar_table. With `recognised`, a headerless file is recognized by a first row that has
    a code and two dates.
    """

    kind: Literal["members"] = "members"

    def __init__(
        self,
        columns: ColumnNames,
        requires: tuple[str, ...] = (),
        names: tuple[str, ...] = (),
        end_excluded: bool = False,
        recognised: bool = False,
    ) -> None:
        for field in columns:
            if field not in _FIELD_KINDS:
                raise fz.unknown("column", field, _FIELD_KINDS)
        if "asset" not in columns:
            raise fz.FactorzooError(f"`columns` must include `asset`, got {list(columns)}.")
        self._matcher = HeaderMatcher(columns, requires, names)
        self._is_end_excluded = end_excluded
        self._recognizes_headerless_files = recognised and bool(names)

    def recognises(self, source: Source, /) -> bool:
        if not self._recognizes_headerless_files:
            return self._matcher.has_matching_header(source)
        table = self._matcher.find_table(source)
        if table is None or not table.first_row or len(table.names) != len(self._matcher.names):
            return False
        if table.has_header_like_line:  # a header defines the dates, so another layout must read the file
            return False
        code, *dates = table.first_row[:3]
        is_code = parse_symbol(code) is not None or code[:2].isalpha()
        return is_code and all(_YEAR.search(date) for date in dates)

    def read(self, source: Source, options: fz.ImportOptions, account: Account, /) -> Iterable[pl.DataFrame]:
        import polars as pl

        table = self._matcher.require_table(source, key_fields=["asset"])
        indices = self._matcher.get_column_indices(table)
        rows = table.read({field: Column(index, _FIELD_KINDS[field]) for field, index in indices.items()})
        if self._is_end_excluded and "end" in rows:
            rows = rows.with_columns(pl.col("end") - pl.duration(days=1))
        return [rows]
