"""Segments: imported bar rows of one schema."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray

from factorzoo._utils.arrays import Dates, Floats, read_only
from factorzoo.market.data import PRICE_FIELDS
from factorzoo.store.codes import find_unique_values

if TYPE_CHECKING:
    import polars as pl

type TableName = Literal["stocks", "indexes", "listings"]

LIMIT_FIELDS = ("limit_up", "limit_down")
PRICE_SCALED_FIELDS = (*PRICE_FIELDS, "prev_close", *LIMIT_FIELDS)
"""The fields that have the same adjustment as the prices of their source file."""
FLOW_FIELDS = ("volume", "amount", "turnover")
"""The fields that measure a day's trading."""
CAPITALISATION_FIELDS = ("total_cap", "float_cap")

RAW_TYPES = ("raw", "recovered")
"""The adjustment types of unadjusted prices. ``recovered`` prices are computed from adjusted ones."""
RETURN_TYPES = (*RAW_TYPES, "proportional")
"""The adjustment types from which adjusted returns can be computed."""
ADJUSTMENT_TYPES = (*RETURN_TYPES, "chart")
"""All adjustment types, in order of precedence. ``chart`` is additive or unknown: for indicators only."""

SUSPENSION_FLAGGED = 1
"""The value of ``suspended`` where the vendor flags a suspension."""
SUSPENSION_INFERRED = 2
"""The value of ``suspended`` where the row has no flag and no trade."""


@dataclass(frozen=True)
class SegmentSchema:
    """The fields and meaning of a segment's rows.

    Every row also has ``date``, ``asset`` (the six-digit code) and ``series`` (the source hash).
    """

    table: TableName
    layout: str
    numeric_fields: tuple[str, ...] = ()
    text_fields: tuple[str, ...] = ()
    adjustment_type: str = "raw"
    has_shared_base: bool = False
    """Whether ``adj_factor`` has the same adjustment base in every file of this layout."""
    is_snapshot: bool = False
    """Whether the file had no dates, so that its values apply from the date that the user passed."""

    @property
    def fields(self) -> tuple[str, ...]:
        return (*self.numeric_fields, *self.text_fields)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        """Read the keys of workspace format 1."""
        return cls(
            table=stored["table"],
            layout=stored["layout"],
            numeric_fields=tuple(stored["numbers"]),
            text_fields=tuple(stored["texts"]),
            adjustment_type=stored["basis"],
            has_shared_base=stored["one_base"],
            is_snapshot=stored["snapshot"],
        )

    def to_json(self) -> dict[str, Any]:
        """Return the fields under the keys of workspace format 1."""
        return {
            "table": self.table,
            "layout": self.layout,
            "numbers": list(self.numeric_fields),
            "texts": list(self.text_fields),
            "basis": self.adjustment_type,
            "one_base": self.has_shared_base,
            "snapshot": self.is_snapshot,
        }


class Segment:
    """Rows of one schema, read one column at a time."""

    def __init__(self, schema: SegmentSchema, read_column: Callable[[str], pl.Series]) -> None:
        self.schema = schema
        self.read_column = read_column

    def has_numeric_field(self, name: str) -> bool:
        return name in self.schema.numeric_fields

    def read_values(self, name: str) -> Floats:
        """Read a numeric field, with NaN for null values. A field that the schema lacks is all NaN."""
        if not self.has_numeric_field(name):
            return np.full(len(self.days), np.nan)
        return concatenate_chunks(self.read_chunks(name))

    def read_chunks(self, name: str) -> list[Floats]:
        """Read a numeric field of the schema as one array per Polars chunk."""
        return to_chunks(self.read_column(name).cast(float))

    @cached_property
    def days(self) -> NDArray[np.int32]:
        """The date of each row, in days since 1970."""
        return concatenate_chunks(to_chunks(self.read_column("date").to_physical()))

    @cached_property
    def codes(self) -> NDArray[np.int32]:
        """The six-digit code of each row."""
        return concatenate_chunks(to_chunks(self.read_column("asset")))

    @cached_property
    def unique_dates(self) -> Dates:
        return find_unique_values([self.days]).astype("datetime64[D]")


def select_segments(segments: Sequence[Segment], numeric_field: str) -> list[Segment]:
    """Return the segments that have `numeric_field`."""
    return [segment for segment in segments if segment.has_numeric_field(numeric_field)]


def to_chunks(column: pl.Series) -> list[NDArray[Any]]:
    """Convert each chunk of `column` to a read-only array."""
    return [read_only(chunk.to_numpy()) for chunk in column.get_chunks()]


def concatenate_chunks(chunks: Sequence[NDArray[Any]]) -> NDArray[Any]:
    """Concatenate in NumPy, which is faster than Polars because it allocates huge pages."""
    return read_only(np.concatenate(chunks)) if len(chunks) > 1 else chunks[0]
