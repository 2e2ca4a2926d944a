"""A plain backtest on dictionaries, as the reference for the compiled one."""

import numpy as np
import pandas as pd

import factorzoo as fz
from factorzoo.market import stamp_duty

CASH = -1  # the key of the uninvested weight


def run_reference_backtest(data, weights_by_trade_row, cost_rate):
    """Return the gross and net daily returns from the first trade on. Trades are at the open.

    `weights_by_trade_row` maps a row to ``{asset index: positive weight}``.
    """
    trading = fz.Trading(fz.Market(data))
    closes = pd.DataFrame(data.arrays["close"]).ffill().to_numpy()
    duty_rates = stamp_duty(data.dates)
    shares, cash, previous_value = {}, 1.0, 1.0
    gross_returns, net_returns = [], []
    for row in range(min(weights_by_trade_row), len(closes)):
        prices, can_buy, can_sell = trading.marks[row], trading.can_buy[row], trading.can_sell[row]
        positions = {asset: count * prices[asset] for asset, count in shares.items()}
        value = cash + sum(positions.values())
        if row in weights_by_trade_row:
            weights = _normalize_weights(weights_by_trade_row[row])
            positions = {asset: positions[asset] for asset in positions if not trading.delisted[row, asset]}
            locked = {asset: amount for asset, amount in positions.items() if not can_sell[asset]}
            targets = _allocate_value(value, weights, locked)
            shortfalls = {asset: max(value * weights[asset] - targets[asset], 0) for asset in weights}
            pending_purchases = {asset: 0.0 for asset in weights if asset != CASH and can_buy[asset]}
            new_positions = {
                asset: amount if can_buy[asset] else min(amount, positions.get(asset, 0))
                for asset, amount in targets.items()
                if asset != CASH
            }
        else:
            new_positions = {
                asset: amount
                for asset, amount in positions.items()
                if asset in weights or not can_sell[asset]
            }
            proceeds = sum(amount for asset, amount in positions.items() if asset not in new_positions)
            for asset in pending_purchases:
                if proceeds and shortfalls[asset]:
                    pending_purchases[asset] += proceeds * shortfalls[asset] / sum(shortfalls.values())
                if can_buy[asset]:
                    new_positions[asset] = new_positions.get(asset, 0) + pending_purchases[asset]
                    pending_purchases[asset] = 0.0

        trades = [
            new_positions.get(asset, 0) - positions.get(asset, 0) for asset in new_positions | positions
        ]
        costs = sum(cost_rate * abs(trade) + duty_rates[row] * max(-trade, 0) for trade in trades)
        shares = {asset: amount / prices[asset] for asset, amount in new_positions.items() if amount}
        cash = value - sum(new_positions.values())
        closing_value = cash + sum(count * closes[row, asset] for asset, count in shares.items())
        gross_returns.append(closing_value / previous_value - 1)
        net_returns.append(closing_value / previous_value * (1 - costs / value) - 1)
        previous_value = closing_value
    return np.array(gross_returns), np.array(net_returns)


def _normalize_weights(weights):
    """Return weights that add up to 1, with any remainder under `CASH`."""
    total = sum(weights.values())
    if total < 1:
        return weights | {CASH: 1 - total}
    return {asset: weight / total for asset, weight in weights.items()}


def _allocate_value(value, weights, locked_positions):
    """Divide `value` by `weights`, except that no position in `locked_positions` may shrink."""
    fixed = {asset: amount for asset, amount in locked_positions.items() if asset not in weights}
    while True:
        free_weights = {asset: weight for asset, weight in weights.items() if asset not in fixed}
        free_value, total_weight = value - sum(fixed.values()), sum(free_weights.values())
        amounts = {asset: free_value * weight / total_weight for asset, weight in free_weights.items()}
        oversized = {
            asset: amount for asset, amount in locked_positions.items() if amount > amounts.get(asset, np.inf)
        }
        if not oversized:
            return amounts | fixed
        fixed |= oversized
