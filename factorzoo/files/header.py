"""The location and column names of a table in a source, and the specification of a column to read."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

from factorzoo._utils.errors import FactorzooError
from factorzoo.files.lines import normalize_column_name
from factorzoo.files.preview import Preview
from factorzoo.files.sources import Source

type ColumnKind = Literal["number", "integer", "date", "text", "code"]


class Column(NamedTuple):
    """A column to read."""

    name: str | int
    """The column's name in the header, or its index."""
    kind: ColumnKind = "number"
    """``text`` is stripped. ``code`` is text too, but retains its dtype in a DataFrame or Parquet file."""
    scale: float = 1.0
    """The multiplier of a ``number``. A cell that ends in % is divided by 100 instead."""
    rejects_errors: bool = False
    """Whether a spreadsheet error such as #N/A raises. By default it is read as a missing value."""


@dataclass(frozen=True, eq=False)
class TableHeader:
    """The metadata of a table. The parsers depend on this class, and `Table` depends on the parsers."""

    source: Source
    names: tuple[str, ...]
    """The column names as the file has them."""
    first_row_index: int
    """The number of lines before the first data row."""
    separator: str
    title: str
    """The text above the header."""
    preview: Preview
    has_header: bool = True

    @property
    def keys(self) -> tuple[str, ...]:
        """The `names` after `normalize_column_name`."""
        return _normalize_names(self.names)

    @property
    def is_text(self) -> bool:
        """Whether the source is delimited text, rather than a workbook, a Parquet file or a DataFrame."""
        return self.preview.format == "text"

    @property
    def first_row(self) -> Sequence[str]:
        """The cells of the first data row. It is empty for a Parquet file or DataFrame, or without rows."""
        lines = self.preview.lines
        return lines[self.first_row_index].cells if self.first_row_index < len(lines) else ()

    @property
    def has_header_like_line(self) -> bool:
        """Whether a line above the first data row has one delimited, nonempty cell per column."""
        return any(
            line.nonempty_cell_count == len(self.names) and line.separator != " "
            for line in self.preview.lines[: self.first_row_index]
        )

    def get_column_index(self, name: str | int) -> int:
        """Return the index of the column `name`. Raise an error unless exactly one column has that name."""
        if isinstance(name, int):
            return name
        key = normalize_column_name(name)
        count = self.keys.count(key)
        if count != 1:
            columns = f"{count} columns" if count else "no column"
            raise FactorzooError(f"{self.source.name} has {columns} called {name!r}; expected exactly one.")
        return self.keys.index(key)

    def format_location(self, line: int) -> str:
        """Return the prefix of an error message about `line`, such as ``prices.csv, line 12``."""
        return f"{self.source.name}, {'line' if self.is_text else 'row'} {line}"


@lru_cache(maxsize=256)
def _normalize_names(names: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(map(normalize_column_name, names))
