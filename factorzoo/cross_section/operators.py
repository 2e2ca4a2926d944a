"""The cross-sectional operators: input alignment, threading and the calls to their kernels."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from factorzoo._utils.arrays import Floats, Ints, read_only
from factorzoo._utils.errors import FactorzooError
from factorzoo._utils.parallel import by_days, split_rows
from factorzoo.cross_section import kernels
from factorzoo.cross_section.kernels import DoubledRanks

if TYPE_CHECKING:
    import pandas as pd

_MAD_TO_STD = 1.4826  # for a normal distribution
_MAX_DIRECT_GROUP_CODE = 4095  # larger or fractional codes are renumbered first


def rank[Table: (Floats, pd.DataFrame)](values: Table) -> Table:
    """Return ranks from 0 to 1: (average rank - 1/2) / count, so that every day's mean is one half."""
    doubled_ranks = compute_doubled_ranks(values)
    return _wrap_like(values, _run_kernel(kernels.normalize_ranks, np.empty(values.shape), doubled_ranks))


def zscore[Table: (Floats, pd.DataFrame)](values: Table) -> Table:
    """Subtract the day's mean and divide by its population deviation; NaN on a day without variation."""
    return _wrap_like(values, _run_kernel(kernels.zscore, np.empty(values.shape), *_align_tables(values)))


def winsorize[Table: (Floats, pd.DataFrame)](values: Table, mads: float = 3.0) -> Table:
    """Clip to the median +/- `mads` x 1.4826 median absolute deviations (去极值).

    A day on which most stocks share one value has no such deviation, and is left as it is.
    """

    def clip_rows(block: Floats, out: Floats) -> None:
        is_finite = np.isfinite(block)
        counts = is_finite.sum(axis=1, keepdims=True)
        middle_indices = np.hstack([(counts - 1) // 2, counts // 2])

        def compute_median(table: Floats) -> Floats:
            ordered = np.sort(np.where(is_finite, table, np.inf))
            median = np.take_along_axis(ordered, middle_indices, axis=1).mean(axis=1, keepdims=True)
            return np.where(counts > 0, median, 0.0)

        median = compute_median(block)
        half_width = mads * _MAD_TO_STD * compute_median(np.abs(block - median))
        half_width[half_width <= kernels.RELATIVE_NOISE * np.abs(median)] = np.inf
        np.clip(np.where(is_finite, block, np.nan), median - half_width, median + half_width, out=out)

    return _wrap_like(values, _run_kernel(clip_rows, np.empty(values.shape), *_align_tables(values)))


def neutralize[Table: (Floats, pd.DataFrame)](
    values: Table,
    exposures: Sequence[Floats | pd.DataFrame] = (),
    groups: Floats | pd.DataFrame | None = None,
) -> Table:
    """Return each day's OLS residual on `exposures` and on one dummy per code in `groups` (中性化).

    The residual is NaN for a stock that lacks an exposure or a group, or is alone in its group. It is
    also NaN on a day when the regressors explain everything.
    """

    def neutralize_rows(block: Floats, group_block: Floats, *exposures_and_out: Floats) -> None:
        *exposure_blocks, out = exposures_and_out
        group_indices, group_count = _encode_groups(group_block)
        kernels.neutralize(np.stack([*exposure_blocks, block], axis=1), group_indices, group_count, out)

    arrays = _align_tables(values, np.zeros(values.shape) if groups is None else groups, *exposures)
    return _wrap_like(values, _run_kernel(neutralize_rows, np.empty(values.shape), *arrays))


def ic(values: Floats | pd.DataFrame, returns: Floats | pd.DataFrame) -> Floats:
    """Return each day's Pearson correlation, over the stocks that have both inputs."""
    return _run_kernel(kernels.pearson, np.empty(len(values)), *_align_tables(values, returns))


def rank_ic(values: Floats | pd.DataFrame, returns: Floats | pd.DataFrame) -> Floats:
    """Return each day's Spearman correlation, over the stocks that have both inputs."""
    return correlate_doubled_ranks(*map(compute_doubled_ranks, _align_tables(values, returns)))


def compute_doubled_ranks(values: Floats | pd.DataFrame) -> DoubledRanks:
    """Return twice each value's average rank, less one, as integers; 0 for no value.

    It sorts each day once, for any number of calls to `correlate_doubled_ranks`.
    """

    def rank_rows(block: Floats, out: DoubledRanks) -> None:
        # A sort is three times as fast as an argsort, so each key carries its column in its lowest bits.
        column_mask = (1 << block.shape[1].bit_length()) - 1
        for rows in split_rows(slice(0, len(block)), block.shape[1]):
            keys = np.empty(block[rows].shape)
            kernels.write_sort_keys(block[rows], column_mask, keys, keys.view(np.int64))
            keys.sort()
            kernels.write_doubled_ranks(block[rows], column_mask, keys.view(np.int64), out[rows])

    (array,) = _align_tables(values)
    return read_only(_run_kernel(rank_rows, np.empty(array.shape, np.int32), array))


def correlate_doubled_ranks(ranks: DoubledRanks, other_ranks: DoubledRanks) -> Floats:
    """Return `rank_ic` from two results of `compute_doubled_ranks`."""
    other_ranks = np.broadcast_to(other_ranks, ranks.shape)
    return _run_kernel(kernels.spearman, np.empty(len(ranks)), ranks, other_ranks)


def restrict_doubled_ranks(ranks: DoubledRanks, other_ranks: DoubledRanks) -> DoubledRanks:
    """Return `ranks` recomputed among only the stocks that also have a value in `other_ranks`."""
    other_ranks = np.broadcast_to(other_ranks, ranks.shape)
    return read_only(_run_kernel(kernels.restrict_ranks, np.empty(ranks.shape, np.int32), ranks, other_ranks))


def _align_tables(values: Floats | pd.DataFrame, *others: Floats | pd.DataFrame) -> list[Floats]:
    """Return all inputs as arrays on the axes of `values`."""
    arrays = []
    for table in (values, *others):
        if table is not values and not isinstance(table, np.ndarray) and not isinstance(values, np.ndarray):
            table = table.reindex(index=values.index, columns=values.columns)
        if table.ndim != 2 or table.shape != values.shape:
            raise FactorzooError(
                f"All inputs must be 2-D (date x asset) with the shape of `values`, {values.shape}; "
                f"got {table.shape}."
            )
        arrays.append(np.asarray(table, dtype=np.float64))
    return arrays


def _run_kernel(kernel: Callable[..., None], out: NDArray[Any], *arrays: NDArray[Any]) -> NDArray[Any]:
    """Call ``kernel(*arrays, out)`` on blocks of days, and return `out`."""
    if not arrays[0].size:
        return np.full_like(out, np.nan if out.dtype.kind == "f" else 0)
    by_days(kernel, arrays, out)
    return out


def _wrap_like[Table: (Floats, pd.DataFrame)](values: Table, result: Floats) -> Table:
    """Return `result` with the labels of `values`, if that is a DataFrame."""
    if isinstance(values, np.ndarray):
        return result
    return type(values)(result, values.index, values.columns, copy=False)


def _encode_groups(codes: Floats) -> tuple[Ints, int]:
    """Return the group codes as small integers (-1 for none), and an upper bound on the group count."""
    is_finite = np.isfinite(codes)
    indices = np.where(is_finite, codes.clip(0, _MAX_DIRECT_GROUP_CODE), -1).astype(np.int64)
    if (is_finite & (indices != codes)).any():
        indices[is_finite] = np.unique(codes[is_finite], return_inverse=True)[1]
    return indices, int(indices.max()) + 1
