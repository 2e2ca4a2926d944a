"""The day-by-day simulation. Amounts are in units of the initial capital."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from factorzoo._utils.arrays import Bools, Floats, Ints

_kernel = njit(cache=True, nogil=True, error_model="numpy")

_ACCOUNT_DTYPE = np.dtype(
    [
        ("cash", np.float64),
        ("closing_value", np.float64),  # the portfolio's value at the previous close
        ("total_shortfall", np.float64),  # the amount that blocked sales withheld from the last rebalance
        ("holding_count", np.int64),
        ("pending_sale_count", np.int64),
        ("target_count", np.int64),
        ("has_pending_purchases", np.bool_),
    ],
    align=True,
)


class Quotes(NamedTuple):
    """Prices and tradability, each of shape (date, asset)."""

    trade_prices: Floats
    closes: Floats
    can_buy: Bools
    can_sell: Bools
    delisted: Bools


class Portfolio(NamedTuple):
    """The mutable state that one call of `simulate_days` passes to the next. Arrays are (asset,)."""

    account: NDArray[Any]
    """One record of `_ACCOUNT_DTYPE`."""
    holdings: NDArray[np.uint32]
    """The first ``holding_count`` entries are the assets for which the arrays below are defined."""
    pending_sales: NDArray[np.uint32]
    """The first ``pending_sale_count`` entries are the assets that left the target but could not be sold."""
    shares: Floats
    shortfalls: Floats
    """The amount by which blocked sales reduced each purchase."""
    pending_purchases: Floats
    """The proceeds of deferred sales that are allocated to each asset and not yet spent."""


class DailyRecords(NamedTuple):
    """The output of the simulation, each of shape (date,)."""

    returns: Floats
    purchases: Floats
    """As a fraction of the portfolio's value when it traded, like `sales`."""
    sales: Floats
    target_counts: Floats


def create_portfolio(asset_count: int) -> Portfolio:
    """Return a portfolio that holds cash of 1."""
    account = np.zeros(1, _ACCOUNT_DTYPE)
    account["cash"] = account["closing_value"] = 1.0
    return Portfolio(account, *np.zeros((2, asset_count), np.uint32), *np.zeros((3, asset_count)))


@_kernel
def simulate_days(
    quotes: Quotes,
    portfolio: Portfolio,
    weights: Floats | Bools,
    trade_rows: Ints,
    stop_row: int,
    records: DailyRecords,
) -> None:
    """Simulate from ``trade_rows[0]`` up to `stop_row`, trading to ``weights[i]`` on ``trade_rows[i]``."""
    account = portfolio.account[0]
    rebalance_index = 0
    for row in range(trade_rows[0], stop_row):
        bought = sold = 0.0
        value = account["cash"]
        if rebalance_index < len(trade_rows) and row == trade_rows[rebalance_index]:
            value = _compute_value(portfolio, quotes.trade_prices[row])
            bought, sold = _trade_to_target(quotes, row, portfolio, weights[rebalance_index], value)
            rebalance_index += 1
        elif account["pending_sale_count"]:
            value = _compute_value(portfolio, quotes.trade_prices[row])
            bought, sold = _fill_pending_orders(quotes, row, portfolio)
        closing_value = _compute_value(portfolio, quotes.closes[row])
        records.returns[row] = closing_value / account["closing_value"] - 1
        records.purchases[row] = bought / value if bought else 0.0
        records.sales[row] = sold / value if sold else 0.0
        records.target_counts[row] = account["target_count"]
        account["closing_value"] = closing_value


@_kernel
def _compute_value(portfolio: Portfolio, prices: Floats) -> float:
    account, shares = portfolio.account[0], portfolio.shares
    value: float = account["cash"]
    for asset in portfolio.holdings[: account["holding_count"]]:
        value += shares[asset] * prices[asset]
    return value


@_kernel
def _trade_to_target(
    quotes: Quotes, row: int, portfolio: Portfolio, weights: Floats | Bools, value: float
) -> tuple[float, float]:
    """Rebalance a portfolio worth `value` to `weights`. Return the amounts bought and sold."""
    account, holdings, pending_sales, shares, shortfalls, pending_purchases = portfolio
    prices, can_buy, can_sell = quotes.trade_prices[row], quotes.can_buy[row], quotes.can_sell[row]
    positions = np.zeros(len(weights))
    for asset in holdings[: account[0]["holding_count"]]:
        if not quotes.delisted[row, asset]:  # a delisted holding becomes cash at its last close
            positions[asset] = shares[asset] * prices[asset]

    invested_weight = float(weights.sum())
    cash_weight = max(1 - invested_weight, 0.0)
    total_weight = invested_weight + cash_weight
    amount_per_weight = _solve_amount_per_weight(positions, weights, can_sell, value, total_weight)
    unconstrained_amount_per_weight = value / total_weight

    cash, bought, sold = value, 0.0, 0.0
    total_shortfall = cash_weight * (unconstrained_amount_per_weight - amount_per_weight)
    holding_count = pending_sale_count = 0
    for asset in range(len(weights)):
        weight, position = np.float64(weights[asset]), positions[asset]
        if not weight and not position:
            continue
        new_position = amount_per_weight * weight
        if new_position < position and not can_sell[asset]:
            new_position = position
            if not weight:
                pending_sales[pending_sale_count] = asset
                pending_sale_count += 1
        shortfall = max(unconstrained_amount_per_weight * weight - new_position, 0.0)
        total_shortfall += shortfall
        is_purchasable = weight > 0 and can_buy[asset]
        if not is_purchasable:  # the order is cancelled, and its part of any later proceeds stays in cash
            new_position = min(new_position, position)
            shortfall = 0.0
        bought += max(new_position - position, 0.0)
        sold += max(position - new_position, 0.0)
        if new_position > 0 or is_purchasable:
            holdings[holding_count] = asset
            holding_count += 1
            shares[asset] = new_position / prices[asset]
            shortfalls[asset] = shortfall
            pending_purchases[asset] = 0.0
            cash -= new_position

    account[0]["cash"] = cash
    account[0]["total_shortfall"] = total_shortfall
    account[0]["holding_count"] = holding_count
    account[0]["pending_sale_count"] = pending_sale_count
    account[0]["target_count"] = np.count_nonzero(weights)
    account[0]["has_pending_purchases"] = False
    return bought, sold


@_kernel
def _solve_amount_per_weight(
    positions: Floats, weights: Floats | Bools, can_sell: Bools, value: float, total_weight: float
) -> float:
    """Return the amount to allocate per unit of weight, after excluding the positions that cannot be reduced.

    Each position that is locked above its allocation lowers the others' allocations, which can put further
    locked positions above theirs. The iteration ends when the amount stops decreasing.
    """
    amount_per_weight = np.inf
    while True:
        free_value, free_weight = value, total_weight
        for asset in range(len(weights)):
            if not can_sell[asset]:
                allocation = amount_per_weight * weights[asset] if weights[asset] else 0.0
                if positions[asset] > allocation:
                    free_value -= positions[asset]
                    free_weight -= weights[asset]
        candidate = max(free_value, 0.0) / free_weight if free_weight > 0 else 0.0
        if not candidate < amount_per_weight:
            return amount_per_weight
        amount_per_weight = candidate


@_kernel
def _fill_pending_orders(quotes: Quotes, row: int, portfolio: Portfolio) -> tuple[float, float]:
    """Retry the blocked sales, and spend their proceeds on the shortfalls. Return amounts bought and sold.

    Left in cash, the proceeds would miss the rebound after a day on which the whole market opens limit-down.
    """
    account, shares, pending_purchases = portfolio.account[0], portfolio.shares, portfolio.pending_purchases
    prices = quotes.trade_prices[row]
    bought = sold = 0.0
    for asset in portfolio.pending_sales[: account["pending_sale_count"]]:
        if quotes.can_sell[row, asset]:
            sold += shares[asset] * prices[asset]
            shares[asset] = 0.0
    account["cash"] += sold

    total_shortfall = account["total_shortfall"]
    if (sold or account["has_pending_purchases"]) and total_shortfall > 0:
        has_pending_purchases = False
        for asset in portfolio.holdings[: account["holding_count"]]:
            pending_purchases[asset] += sold * portfolio.shortfalls[asset] / total_shortfall
            if quotes.can_buy[row, asset]:
                shares[asset] += pending_purchases[asset] / prices[asset]
                bought += pending_purchases[asset]
                pending_purchases[asset] = 0.0
            has_pending_purchases |= pending_purchases[asset] > 0
        account["has_pending_purchases"] = has_pending_purchases
        account["cash"] -= bought
    return bought, sold
