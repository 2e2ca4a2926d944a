"""The blocks that a page consists of."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Heading:
    """A heading. Those of level 1 are linked from the top of the page."""

    text: str
    level: int = 1


@dataclass(frozen=True)
class Text:
    """A paragraph, highlighted if `warning` is set."""

    text: str
    warning: bool = False


@dataclass(frozen=True)
class Figure:
    """A Plotly figure, as plain dictionaries that may contain NumPy or pandas arrays."""

    title: str
    traces: Sequence[Mapping[str, Any]]
    layout: Mapping[str, Any] = field(default_factory=dict)
    wide: bool = False
    """Whether the block spans the full page width instead of half."""
    note: str = ""


@dataclass(frozen=True)
class Table:
    """A DataFrame, with its index as the first columns. It is saved as ``<name>.csv`` if it has a `name`."""

    title: str
    frame: pd.DataFrame
    formats: Mapping[Any, str] = field(default_factory=dict)
    """Format specifications such as ``.1%``, looked up by column and then by row label."""
    name: str = ""
    wide: bool = True
    note: str = ""
    links: Mapping[Any, str] = field(default_factory=dict)
    """Relative URLs, by row label."""
    sortable: bool = False
    headers: Mapping[Any, str] = field(default_factory=dict)
    """Display names of columns and index levels. The CSV file keeps the names in `frame`."""
    shaded: Sequence[Any] = ()
    """Columns whose cells are coloured by value on a common scale: red above zero, blue below."""


@dataclass(frozen=True)
class Image:
    """An embedded PNG image."""

    title: str
    png: bytes
    wide: bool = True
    note: str = ""


@dataclass(frozen=True)
class Row:
    """Figures or tables side by side under one title. A `Text` is the placeholder for a missing panel."""

    title: str
    panels: Sequence[Figure | Table | Text]
    note: str = ""

    @property
    def wide(self) -> bool:
        return len(self.panels) > 1


# Not a `type` statement, because `isinstance` must accept it.
Block = Heading | Text | Figure | Table | Image | Row


def flatten_blocks(blocks: Sequence[Block]) -> list[Block]:
    """Return `blocks` in page order, with each `Row` replaced by its panels."""
    flattened: list[Block] = []
    for block in blocks:
        if isinstance(block, Row):
            flattened.extend(block.panels)
        else:
            flattened.append(block)
    return flattened


def format_label(value: object) -> str:
    """Format a row or column label. Tuples are joined with spaces, and midnight is omitted from dates."""
    if isinstance(value, tuple):
        return " ".join(map(format_label, value))
    if isinstance(value, dt.date):
        return str(value).removesuffix(" 00:00:00")
    return str(value)
