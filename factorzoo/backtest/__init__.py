"""Backtesting of long-only target weights under the trading rules (回测).

`build_schedule` chooses the dates on which to rebalance, and `Backtester` simulates the trades. Importing
this package loads Numba, so a plugin's entry module imports it inside functions.
"""

from factorzoo.backtest.backtester import Backtester, BacktestResult, Rebalancer
from factorzoo.backtest.schedule import Schedule, build_schedule

__all__ = ["BacktestResult", "Backtester", "Rebalancer", "Schedule", "build_schedule"]
