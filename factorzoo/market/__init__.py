"""What is particular to the A-share market: symbols, calendar, prices and trading rules."""

from factorzoo.market import session_times
from factorzoo.market.calendar import sessions, trading_days
from factorzoo.market.data import ArrayData, MarketData
from factorzoo.market.market import Market
from factorzoo.market.rules import stamp_duty
from factorzoo.market.symbols import Symbol, board, parse_symbol
from factorzoo.market.trading import Trading

__all__ = [
    "ArrayData",
    "Market",
    "MarketData",
    "Symbol",
    "Trading",
    "board",
    "parse_symbol",
    "session_times",
    "sessions",
    "stamp_duty",
    "trading_days",
]
