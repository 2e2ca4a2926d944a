"""Select the days that a fit may use. All purging (剔除重叠标签) is in this module."""

import datetime as dt
from dataclasses import dataclass

import numpy as np

from factorzoo._utils.arrays import ONE_DAY, Dates, Ints, between
from factorzoo._utils.errors import MissingDataError
from factorzoo.market.trading import NEXT_OPEN_LAG

_VALIDATION_FRACTION = 0.2
_MIN_TRAINING_DAYS = 10
_MIN_VALIDATION_DAYS = 3
_MIN_WALK_FORWARD_DAYS = 100  # labelled days before the first fit, in addition to the horizon


@dataclass(frozen=True, eq=False)
class Split:
    """The rows of one fit, which uses no data after `end`."""

    end: dt.date
    train: Ints
    valid: Ints
    """The validation rows. They start after the last label of `train` has ended."""


def split_at(dates: Dates, labelled_rows: Ints, end: dt.date, horizon: int) -> Split:
    """Split the `labelled_rows` whose `horizon`-day label has ended by `end`.

    The last fifth is for validation. Training rows whose label overlaps it are purged.
    """
    rows = _purge_rows(labelled_rows, between(dates, end=end).stop, horizon)
    valid = rows[len(rows) - round(_VALIDATION_FRACTION * len(rows)) :]
    if len(valid) >= _MIN_VALIDATION_DAYS:
        train = _purge_rows(rows, valid[0], horizon)
        if len(train) >= _MIN_TRAINING_DAYS:
            return Split(end, train, valid)
    raise MissingDataError(
        f"Too few days to train on: {len(rows)} have features and a {horizon}-day label that ends by "
        f"{end}. Use a later --train-end or a shorter --horizon, or import more history."
    )


def walk_forward(dates: Dates, labelled_rows: Ints, horizon: int, months: int) -> list[Split]:
    """Return a split at the first month end with enough history, and one every `months` after it.

    Each uses all earlier days. The schedule counts from the start of the data, so appending days never
    moves a split.
    """
    months_covered = np.arange(dates[0].astype("datetime64[M]"), dates[-1].astype("datetime64[M]"))
    next_month_starts = (months_covered + np.timedelta64(1, "M")).astype("datetime64[D]")
    month_ends: list[dt.date] = (next_month_starts - ONE_DAY).tolist()
    required_days = _MIN_WALK_FORWARD_DAYS + horizon
    eligible_ends = [
        end
        for end in month_ends
        if len(_purge_rows(labelled_rows, between(dates, end=end).stop, horizon)) >= required_days
    ]
    if not eligible_ends:
        raise MissingDataError(
            f"Too few days to walk forward: the first fit needs {required_days} with features and a "
            f"{horizon}-day label by a month end, and there are {len(labelled_rows)} in total. Use "
            "--train-end for one split, or import more history."
        )
    return [split_at(dates, labelled_rows, end, horizon) for end in eligible_ends[::months]]


def _purge_rows(rows: Ints, stop_row: int, horizon: int) -> Ints:
    """Return the `rows` whose label ends before `stop_row`.

    The label of day t starts at the next open, and ends at the open `horizon` days after that.
    """
    return rows[rows + NEXT_OPEN_LAG + horizon < stop_row]
