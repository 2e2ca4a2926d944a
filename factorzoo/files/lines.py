"""Splitting a line into cells, and classifying it as data, a header or a footer."""

import csv
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from typing import NamedTuple

SEPARATORS = ("\t", ",", ";", "|")

_DATA_CELL = re.compile(
    r"""
    ["'=]*                            # Excel's text markers
    (?:[A-Za-z]{2,4}[.#_]?(?=\d{5}))?  # an exchange prefix
    [-+]?\.?\d[-\d.,:/+%eTZ 年月日]*    # a number, date or time
    [.A-Za-z]{0,5}"?                  # an exchange suffix or a unit
    """,
    re.VERBOSE,
)
_WORD_AFTER_SPACE = re.compile(r" [A-Za-z]{3}")
_TOTAL_LABEL = re.compile(r"(?i)(grand )?total|sum|合计|总计|小计")


class Line(NamedTuple):
    """One line of a text file, or one row of a worksheet, split into cells."""

    text: str
    separator: str
    cells: Sequence[str]
    keys: frozenset[str]
    """The cells as normalized column names."""
    data_cell_count: int
    """The number of cells that are numbers, dates, times or security codes."""
    nonempty_cell_count: int

    @property
    def is_data(self) -> bool:
        """Whether at least a third of the nonempty cells are data, and the line is not a comment."""
        return (
            self.data_cell_count > 0
            and 3 * self.data_cell_count >= self.nonempty_cell_count
            and not self.text.startswith("# ")
        )


@lru_cache(maxsize=1 << 14)
def normalize_column_name(name: str) -> str:
    """Return the key by which column names are compared. It ignores case, padding and character width."""
    return re.sub(r"[\s_]+", "_", unicodedata.normalize("NFKC", name).strip("\ufeff\"' \t").casefold())


def split_cells(text: str, separator: str) -> list[str]:
    """Split one line at `separator`, and remove the quotation marks and padding of each cell."""
    if separator == " ":
        return text.split()
    if '"' in text:
        with suppress(csv.Error):  # the parser rejects a malformed line later, with its line number
            cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
            return [cell.strip() for cell in cells]
    return [cell.strip() for cell in text.split(separator)]


def is_data_cell(cell: str) -> bool:
    """Return whether `cell` is a number, date, time or security code."""
    return _DATA_CELL.fullmatch(cell) is not None and not _WORD_AFTER_SPACE.search(cell)


@lru_cache(maxsize=256)
def parse_line(text: str) -> Line:
    """Split `text` at its most frequent separator."""
    # A comma may also be a thousands separator, so the other separators have three times its weight.
    separator = max(SEPARATORS, key=lambda candidate: text.count(candidate) * (1 if candidate == "," else 3))
    if separator not in text:
        separator = " " if " " in text.strip() else ","
    return create_line(split_cells(text, separator), text, separator)


def create_line(cells: Sequence[str], text: str = "", separator: str = "") -> Line:
    """Create a line from its `cells`. Only a line of a text file has `text` and a `separator`."""
    return Line(
        text=text or " ".join(cells),
        separator=separator,
        cells=tuple(cells),
        keys=frozenset(map(normalize_column_name, cells)),
        data_cell_count=sum(map(is_data_cell, cells)),
        nonempty_cell_count=len(cells) - cells.count(""),
    )


def is_footer(cells: Sequence[str], first_row: Sequence[str]) -> bool:
    """Return whether `cells` has words where `first_row` has data. A truncated row is not a footer."""
    is_truncated_row = bool(first_row) and len(cells) == 1 and first_row[0].startswith(cells[0])
    if is_data_cell(cells[0]) or is_truncated_row:
        return False
    if not any(map(is_data_cell, cells)) or _TOTAL_LABEL.match(cells[0]):
        return True
    is_sparse = 2 * sum(map(bool, cells)) <= len(first_row)
    return is_sparse and bool(cells[0]) and is_data_cell(first_row[0])
