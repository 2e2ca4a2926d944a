"""The backtester: target weights in, daily returns, costs and turnover out."""

import datetime as dt
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from factorzoo._utils.arrays import Bools, Floats, Ints, read_only
from factorzoo._utils.errors import FactorzooError
from factorzoo.backtest import kernels
from factorzoo.backtest.schedule import Schedule
from factorzoo.market import Trading, stamp_duty
from factorzoo.time_series import shift

type Rebalancer = Callable[[dt.date, Floats], ArrayLike]
"""``rebalance(date, holdings)`` returns the target weights, shape (asset,), of the signal dated `date`.

`holdings`, shape (asset,), is each position as a fraction of the portfolio's value at that date's close.
"""


@dataclass(frozen=True, eq=False)
class BacktestResult:
    """Daily series of shape (date,), on the market's dates. They are NaN outside the holding period."""

    returns: Floats
    """From the previous close to this one, before costs."""
    costs: Floats
    """As a fraction of the portfolio's value."""
    turnover: Floats
    """One-way: half of the purchases plus the sales, as a fraction of the portfolio's value."""
    target_counts: Floats
    """The number of assets with a positive weight in the current target."""

    @property
    def net_returns(self) -> Floats:
        """`returns` after costs."""
        return (1 + self.returns) * (1 - self.costs) - 1


class Backtester:
    """Simulates long-only portfolios under the rules of `trading`, starting from cash.

    Target weights are non-negative fractions of the portfolio's value. If they add up to less than 1, the
    remainder is held as cash without interest. If they add up to more, they are scaled to 1, so a boolean
    mask means equal weights. They are traded `trading.lag` dates after their signal, and then drift.

    - A position that cannot be sold (suspended or limit-down) is kept, and the other targets shrink in
      proportion. If its target is zero, the sale is retried daily, and the proceeds restore those targets.
    - A rebalance's purchase that cannot be filled (suspended or limit-up) is cancelled, and leaves cash.
    - A delisted position becomes cash at its last close.

    Shares are divisible: there are no board lots, minimum commissions or market impact. `cost_rate` is the
    commission and slippage per side, as a fraction of the amount traded (0.0013 is 13 basis points). Sales
    also pay their date's stamp duty, unless `charge_stamp_duty` is false.
    """

    def __init__(self, trading: Trading, *, cost_rate: float = 0.0, charge_stamp_duty: bool = True) -> None:
        if not 0 <= cost_rate < 1:
            raise FactorzooError(f"`cost_rate` must be a fraction from 0 to below 1, got {cost_rate!r}.")
        market = trading.market
        self._dates, self._assets, self._lag = market.dates, market.assets, trading.lag
        self._purchase_cost_rate = cost_rate
        self._sale_cost_rate = cost_rate + stamp_duty(market.dates) if charge_stamp_duty else cost_rate
        self._quotes = kernels.Quotes(
            trade_prices=read_only(trading.marks),
            closes=read_only(market.last_close if trading.lag else trading.marks),
            can_buy=read_only(trading.can_buy),
            can_sell=read_only(trading.can_sell),
            delisted=read_only(trading.delisted),
        )

    def run(self, schedule: Schedule, rebalance: Rebalancer) -> BacktestResult:
        """Call ``rebalance(date, holdings)`` on each signal date of `schedule`, and trade to its weights.

        A signal that could not earn a return, such as one on the market's last date, is skipped.
        """
        trade_rows = self._find_trade_rows(schedule)
        stop_rows = [*trade_rows[1:].tolist(), schedule.last_row + 1]
        portfolio, records = kernels.create_portfolio(len(self._assets)), self._create_records()
        for index in range(len(trade_rows)):
            signal_row = int(schedule.signal_rows[index])
            target = rebalance(self._dates[signal_row].item(), self._compute_holdings(portfolio, signal_row))
            weights = self._validate_weights(target, (len(self._assets),), [signal_row])
            kernels.simulate_days(
                self._quotes, portfolio, weights, trade_rows[index : index + 1], stop_rows[index], records
            )
        return self._build_result(records)

    def run_weights(self, schedule: Schedule, weights: ArrayLike) -> BacktestResult:
        """Do the same as `run` for targets that do not depend on the holdings, in one compiled call.

        `weights` has the shape (rebalance, asset), with one row per entry of `schedule.signal_rows`.
        """
        trade_rows = self._find_trade_rows(schedule)
        shape = (len(schedule.signal_rows), len(self._assets))
        weights = self._validate_weights(weights, shape, schedule.signal_rows)
        portfolio, records = kernels.create_portfolio(len(self._assets)), self._create_records()
        if len(trade_rows):
            stop_row = schedule.last_row + 1
            kernels.simulate_days(self._quotes, portfolio, weights, trade_rows, stop_row, records)
        return self._build_result(records)

    def _find_trade_rows(self, schedule: Schedule) -> Ints:
        """Validate `schedule`, and return the rows on which its leading, tradable signals are traded."""
        signal_rows, date_count = np.asarray(schedule.signal_rows, np.int64), len(self._dates)
        bounded_rows = np.concatenate([[-1], signal_rows, [date_count]])
        if (bounded_rows[1:] <= bounded_rows[:-1]).any():
            raise FactorzooError(
                f"`schedule.signal_rows` must be strictly increasing rows from 0 to {date_count - 1}, "
                f"got {signal_rows}."
            )
        if not 0 <= schedule.last_row < date_count:
            raise FactorzooError(
                f"`schedule.last_row` must be from 0 to {date_count - 1}, got {schedule.last_row}."
            )
        trade_rows = signal_rows + self._lag
        return trade_rows[(signal_rows < date_count - 1) & (trade_rows <= schedule.last_row)]

    def _validate_weights(
        self, weights: ArrayLike, shape: tuple[int, ...], signal_rows: ArrayLike
    ) -> Floats | Bools:
        """Check that `weights` has `shape` and valid values. Return it with the shape (rebalance, asset)."""
        array = np.asarray(weights)
        if array.shape != shape:
            raise FactorzooError(f"Target weights must have the shape {shape}, got {array.shape}.")
        array = np.atleast_2d(array)
        if array.dtype != np.bool_:  # a mask is always valid, and converting it would take 8 times its memory
            array = array.astype(np.float64, copy=False)
            is_invalid = ~np.isfinite(array) | (array < 0)
            if is_invalid.any():
                index, asset = np.argwhere(is_invalid)[0]
                raise FactorzooError(
                    f"Target weights must be finite and non-negative, got {array[index, asset]} for "
                    f"{self._assets[asset]} on {self._dates[np.asarray(signal_rows)[index]]}."
                )
        return read_only(array)

    def _compute_holdings(self, portfolio: kernels.Portfolio, row: int) -> Floats:
        """Return each position as a fraction of the portfolio's value at the close of `row`."""
        account = portfolio.account[0]
        assets = portfolio.holdings[: account["holding_count"]]
        positions = np.zeros(len(self._assets))
        positions[assets] = portfolio.shares[assets] * self._quotes.closes[row, assets]
        return np.asarray(positions / (account["cash"] + positions.sum()))

    def _create_records(self) -> kernels.DailyRecords:
        return kernels.DailyRecords(*np.full((len(kernels.DailyRecords._fields), len(self._dates)), np.nan))

    def _build_result(self, records: kernels.DailyRecords) -> BacktestResult:
        costs = self._purchase_cost_rate * records.purchases + self._sale_cost_rate * records.sales
        turnover = (records.purchases + records.sales) / 2
        target_counts = records.target_counts
        if not self._lag:  # a trade at the close belongs to the next date's close-to-close return
            costs, turnover, target_counts = shift(costs, 1), shift(turnover, 1), shift(target_counts, 1)
        is_outside = np.isnan(target_counts) | np.isnan(records.returns)
        series = (records.returns, costs, turnover, target_counts)
        return BacktestResult(*(np.where(is_outside, np.nan, values) for values in series))
