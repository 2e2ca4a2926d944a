"""Reject weekly and monthly bars, which would otherwise pass as a thinly traded stock."""

import numpy as np
import polars as pl

from factorzoo._utils.arrays import Ints
from factorzoo._utils.errors import FactorzooError
from factorzoo.ingest.bars.duplicates import KEY_BITS
from factorzoo.ingest.batch import Batch
from factorzoo.store.codes import find_unique_values

_MIN_DATE_COUNT = 4
_MAX_SAME_WEEK_FRACTION = 0.05
_MIN_REGULAR_FRACTION = 0.7  # of the dates; holidays move the others
_MIN_DISTINCT_MONTH_FRACTION = 0.95
_MAX_WEEKLY_GAP_DAYS = 8
_EPOCH_WEEKDAY = 3  # 1970-01-01 was a Thursday


def reject_non_daily_bars(batch: Batch, rows: pl.DataFrame) -> None:
    """Raise if the dates of a file are sparse and keep to one weekday or to the turn of the month."""
    file_indices, days = _find_unique_file_days(batch, rows)
    weeks = (days + _EPOCH_WEEKDAY) // 7
    is_same_week = (np.diff(weeks) == 0) & (np.diff(file_indices) == 0)
    date_counts = np.bincount(file_indices)
    same_week_counts = np.bincount(file_indices[1:][is_same_week], minlength=len(date_counts))
    is_sparse = (date_counts >= _MIN_DATE_COUNT) & (same_week_counts <= _MAX_SAME_WEEK_FRACTION * date_counts)
    for file_index in np.flatnonzero(is_sparse).tolist():
        file_days = days[file_indices == file_index]
        frequency = _detect_frequency(file_days)
        if frequency:
            first_dates = ", ".join(file_days[:3].astype("datetime64[D]").astype(str))
            raise FactorzooError(
                f"{batch.sources[file_index].name} contains {frequency} bars: its first dates are "
                f"{first_dates}. Export daily bars (日线). For monthly capitalisation, omit the "
                "price columns."
            )


def _find_unique_file_days(batch: Batch, rows: pl.DataFrame) -> tuple[Ints, Ints]:
    """Return the distinct pairs of file index and day since 1970, ascending, as two arrays."""
    days = rows["date"].to_physical().to_numpy()
    if len(batch.sources) == 1:
        unique_days = find_unique_values([days])
        return np.zeros_like(unique_days), unique_days
    # A stable sort is fast on keys that are already nearly sorted.
    keys = np.sort((rows["file"].to_numpy().astype(np.int64) << KEY_BITS) | days, kind="stable")
    unique_keys = keys[np.diff(keys, prepend=-1) != 0]
    day_mask = (1 << KEY_BITS) - 1
    return unique_keys >> KEY_BITS, unique_keys & day_mask


def _detect_frequency(days: Ints) -> str | None:
    """Return ``monthly``, ``weekly`` or None for ascending `days` since 1970."""
    dates = days.astype("datetime64[D]")
    months = dates.astype("datetime64[M]")
    is_month_end = (months + np.timedelta64(1, "M")) - dates <= np.timedelta64(4, "D")
    is_month_start = dates - months <= np.timedelta64(2, "D")
    has_distinct_months = len(np.unique(months)) >= _MIN_DISTINCT_MONTH_FRACTION * len(days)
    if has_distinct_months and (is_month_end | is_month_start).mean() >= _MIN_REGULAR_FRACTION:
        return "monthly"
    has_fixed_weekday = np.bincount(days % 7).max() >= _MIN_REGULAR_FRACTION * len(days)
    if has_fixed_weekday and np.median(np.diff(days)) <= _MAX_WEEKLY_GAP_DAYS:
        return "weekly"
    return None
