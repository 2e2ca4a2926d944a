"""The stocks, days and labels of the trend study, which every model shares."""

import datetime as dt
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

import factorzoo as fz
from factorzoo.training import Split, labels_from, split_at, tradable_returns

_PAPER_START = dt.date(2009, 1, 1)
_PAPER_TRAIN_END = dt.date(2015, 12, 31)
_PAPER_END = dt.date(2017, 12, 31)
_PAPER_LAST_SESSION = np.datetime64("2017-12-29")
_PAPER_TRAINING_YEARS = 7
_PAPER_TOTAL_YEARS = 9
_WARM_UP_BARS = 46  # before a stock's first example: 27 for the MACD rule, overlapping a 20-day window
_HORIZON = 1


@dataclass(frozen=True, eq=False)
class Sample:
    """The selected stocks. Its arrays are day x selected stock, on all of the market's days."""

    engine: fz.Engine
    columns: fz.Ints
    """The selected stocks' columns in the market."""
    labels: fz.Floats
    """1 if open[t+2] >= open[t+1], 0 if not, and NaN where there is no example."""
    split: Split
    test_rows: fz.Ints
    """The labelled rows after the training period."""

    @property
    def dates(self) -> fz.Dates:
        return self.engine.market.dates

    @property
    def training_period(self) -> slice:
        """The rows of the training and validation days, including the purged ones."""
        return slice(self.split.train[0], fz.between(self.dates, end=self.split.end).stop)

    @property
    def has_label(self) -> fz.Bools:
        return ~np.isnan(self.labels)

    @property
    def test_labels(self) -> fz.Floats:
        return self.labels[self.test_rows]

    def get_field(self, name: str) -> fz.Floats:
        """Return the bar field `name` of the selected stocks."""
        return self.engine.market.field(name)[:, self.columns]

    def compute_factors(self, names: Sequence[str]) -> dict[str, fz.Floats]:
        """Return the factors `names` of the selected stocks. A factor in yuan is divided by the close."""
        arrays = self.engine.arrays(names, comparable=True)
        return {name: values[:, self.columns] for name, values in zip(names, arrays, strict=True)}


def select_sample(
    engine: fz.Engine,
    start: dt.date | None = None,
    train_end: dt.date | None = None,
    end: dt.date | None = None,
    *,
    universe: str = "all",
    max_stocks: int = 60,
) -> Sample:
    """Select the most traded stocks of `universe`, using only the training period, and label them."""
    market, dates = engine.market, engine.market.dates
    start_row, test_start_row, stop_row = _find_period_rows(dates, start, train_end, end)
    last_training_date = dates[test_start_row - 1]
    is_warmed_up = np.cumsum(market.traded, axis=0, dtype=np.int32) >= _WARM_UP_BARS
    columns = _select_stocks(engine, universe, is_warmed_up, slice(start_row, test_start_row), max_stocks)

    # The paper applies no trading rules, so a suspension removes an example, but ST or a limit does not.
    trading = fz.Trading(market, filters=False, until_break=True)
    labels = labels_from(tradable_returns(trading, _HORIZON, is_warmed_up), "up")[:, columns]
    labels[:start_row] = np.nan
    labels[stop_row:] = np.nan
    labelled_rows = np.flatnonzero(~np.isnan(labels).all(axis=1))
    test_rows = labelled_rows[labelled_rows >= test_start_row]
    if not len(test_rows):
        raise fz.MissingDataError(
            f"No day after {last_training_date} has a label yet. Use an earlier --train-end."
        )
    split = split_at(dates, labelled_rows, last_training_date.item(), _HORIZON)
    return Sample(engine, columns, labels, split, test_rows)


def _find_period_rows(
    dates: fz.Dates, start: dt.date | None, train_end: dt.date | None, end: dt.date | None
) -> tuple[int, int, int]:
    """Return the first training row, the first test row, and the row after the last test row."""
    covers_paper = dates[0].item().year <= _PAPER_START.year and dates[-1] >= _PAPER_LAST_SESSION
    if train_end is None and covers_paper:
        start, train_end, end = start or _PAPER_START, _PAPER_TRAIN_END, end or _PAPER_END
    start_row, stop_row, _ = fz.between(dates, start, end).indices(len(dates))
    if train_end:
        test_start_row = fz.between(dates, end=train_end).stop
    else:
        test_start_row = start_row + (stop_row - start_row) * _PAPER_TRAINING_YEARS // _PAPER_TOTAL_YEARS
    if not start_row < test_start_row < stop_row:
        raise fz.FactorzooError(
            f"--start ({start or 'unset'}), --train-end ({train_end or 'unset'}) and --end "
            f"({end or 'unset'}) must be in that order, with at least one training day and one test day. "
            f"The bars cover {dates[0]} to {dates[-1]}."
        )
    return start_row, test_start_row, stop_row


def _select_stocks(
    engine: fz.Engine, universe: str, is_warmed_up: fz.Bools, training_rows: slice, max_stocks: int
) -> fz.Ints:
    """Return the sorted columns of the members with the highest amount (or volume) in `training_rows`."""
    market = engine.market
    last_row = training_rows.stop - 1
    # A stock's inputs are scaled by its range in the training period, so it needs bars there.
    has_training_bars = (is_warmed_up & market.traded & ~market.unadjusted)[training_rows].any(axis=0)
    candidates = np.flatnonzero(engine.members(universe)[last_row] & has_training_bars)
    if not len(candidates):
        raise fz.MissingDataError(
            f"No stock of {universe!r} has {_WARM_UP_BARS} bars by {market.dates[last_row]}. Import more "
            "history, or use a later --train-end."
        )
    activity_field = "amount" if "amount" in market.fields else "volume"
    activity = np.nansum(market.field(activity_field)[training_rows], axis=0)
    most_active_first = candidates[np.argsort(-activity[candidates], kind="stable")]
    return np.sort(most_active_first[:max_stocks])
