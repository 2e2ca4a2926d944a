"""Remove the gaps from each column, so that any row-based window skips them."""

import numpy as np

from factorzoo._utils.arrays import Bools, Floats, read_only
from factorzoo._utils.parallel import in_blocks


class RowPacker:
    """Moves the cells that are True in `mask` (date x asset) to the top of their columns, and back."""

    def __init__(self, mask: Bools) -> None:
        self._is_gap = ~mask
        column_count = mask.shape[1]
        # Each cell's index in the flattened packed array. A gap points one past the end.
        self._packed_indices = np.full(mask.shape, mask.size, np.intp)
        next_indices = np.arange(column_count)
        for indices, included in zip(self._packed_indices, mask, strict=True):
            np.copyto(indices, next_indices, where=included)
            next_indices += np.where(included, column_count, 0)

    def pack(self, values: Floats) -> Floats:
        """Return a read-only array whose row i has each column's i-th cell; NaN after its last."""
        packed = np.full(values.size + 1, np.nan)

        def scatter_rows(rows: slice) -> None:
            packed[self._packed_indices[rows]] = values[rows]

        in_blocks(scatter_rows, *values.shape)
        return read_only(packed[:-1].reshape(values.shape))

    def unpack(self, packed: Floats) -> Floats:
        """Return each packed value to its original row. A gap gets NaN."""
        flat, values = packed.ravel(), np.empty(packed.shape)

        def gather_rows(rows: slice) -> None:
            flat.take(self._packed_indices[rows], out=values[rows], mode="clip")
            np.copyto(values[rows], np.nan, where=self._is_gap[rows])

        in_blocks(gather_rows, *packed.shape)
        return values
