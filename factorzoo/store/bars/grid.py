"""Overlay segments on date x asset axes, so that later rows override earlier ones."""

from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from factorzoo._utils.arrays import ONE_DAY, Dates, Floats, Ints, read_only
from factorzoo._utils.parallel import in_blocks
from factorzoo.store.bars import kernels
from factorzoo.store.bars.segments import Segment, concatenate_chunks, select_segments, to_chunks
from factorzoo.store.codes import CODE_COUNT


class Grid:
    """Date x asset axes. A *cell* is an index into the flattened array.

    With `roll_forward`, a row whose date is not on the axis belongs to the next date that is.
    """

    def __init__(self, dates: Dates, codes: Ints, *, roll_forward: bool = False) -> None:
        self.dates = dates
        self.codes = codes
        self.shape = (len(dates), len(codes))
        self.size = len(dates) * len(codes)
        self._roll_forward = roll_forward
        self._cells_by_segment: dict[Segment, NDArray[np.int32]] = {}

    def get_cells(self, segment: Segment) -> NDArray[np.int32]:
        """Return the cell of each row of `segment`, or `size` for a row outside the axes."""
        if segment not in self._cells_by_segment:
            days, codes = segment.days, segment.codes
            first_day, row_starts, column_numbers = self._lookup_tables
            cells = np.empty(len(days), np.int32)

            def locate_block(rows: slice) -> None:
                kernels.locate_cells(
                    days[rows], codes[rows], first_day, row_starts, column_numbers, self.size, cells[rows]
                )

            in_blocks(locate_block, len(cells), 1)
            self._cells_by_segment[segment] = read_only(cells)
        return self._cells_by_segment[segment]

    @cached_property
    def _lookup_tables(self) -> tuple[int, Ints, NDArray[np.int32]]:
        """The arguments `first_day`, `row_starts` and `column_numbers` of `kernels.locate_cells`."""
        date_count, asset_count = self.shape
        # The extra day at each end represents all earlier and all later dates.
        calendar_days = np.arange(self.dates[0] - ONE_DAY, self.dates[-1] + 2 * ONE_DAY)
        rows = np.searchsorted(self.dates, calendar_days)
        if not self._roll_forward:
            rows[self.dates.take(rows, mode="clip") != calendar_days] = date_count
        column_numbers = np.zeros(CODE_COUNT, np.int32)
        column_numbers[self.codes] = np.arange(asset_count) + 1
        return int(calendar_days[0].astype(np.int64)), rows * asset_count, column_numbers

    def overlay_values(self, segment_values: Iterable[tuple[Segment, Sequence[Floats]]]) -> Floats:
        """Return a date x asset array in which each segment's values override the earlier segments'.

        Each segment comes with one value per row, in chunks. NaN overrides nothing.
        """
        writes: list[tuple[NDArray[np.int32], Floats]] = []
        rolled_rows = []
        for segment, chunks in segment_values:
            cells = self.get_cells(segment)
            if self._roll_forward:
                off_axis_dates = np.setdiff1d(segment.unique_dates, self.dates)
                if len(off_axis_dates):
                    is_rolled = np.isin(segment.days, off_axis_dates.astype(np.int32))
                    values = concatenate_chunks(chunks)
                    rolled_rows.append((segment.days[is_rolled], cells[is_rolled], values[is_rolled]))
                    cells = np.where(is_rolled, np.int32(self.size), cells)
            chunk_starts = np.cumsum([len(chunk) for chunk in chunks[:-1]], dtype=np.int64)
            writes += zip(np.split(cells, chunk_starts), chunks, strict=True)
        if rolled_rows:
            # Write these first and in date order: a row dated on the axis wins, then the latest rolled row.
            days, cells, values = map(np.concatenate, zip(*rolled_rows, strict=True))
            date_order = np.argsort(days, kind="stable")
            writes.insert(0, (cells[date_order], values[date_order]))
        flat_values = np.empty(self.size)

        def fill_block(block: slice) -> None:
            flat_values[block] = np.nan
            for cells, values in writes:
                kernels.scatter_values(
                    read_only(cells), read_only(values), block.start, block.stop, flat_values
                )

        in_blocks(fill_block, self.size, 1)
        return flat_values.reshape(self.shape)

    def overlay_numeric_field(self, segments: Sequence[Segment], name: str) -> Floats:
        """Overlay the numeric field `name` of the segments that have it."""
        return self.overlay_values(
            (segment, segment.read_chunks(name)) for segment in select_segments(segments, name)
        )

    def overlay_text_field(self, segments: Sequence[Segment], name: str) -> tuple[Floats, list[str]]:
        """Overlay the text field `name`. Return indices into its sorted labels, and the labels."""
        import polars as pl

        columns = {
            segment: segment.read_column(name) for segment in segments if name in segment.schema.text_fields
        }
        labels = sorted({label for column in columns.values() for label in column.unique().drop_nulls()})
        label_type = pl.Enum(labels)
        label_indices = self.overlay_values(
            (segment, to_chunks(column.cast(label_type).to_physical().cast(float)))
            for segment, column in columns.items()
        )
        return label_indices, labels
