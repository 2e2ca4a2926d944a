"""Technical indicators (技术指标) as 通达信 draws them, and their +1/-1 rules."""

import factorzoo as fz
from factorzoo_technical.indicators import Cci, Kdj, Ma, Macd, Rsi, Wr


@fz.hookimpl
def register_factors() -> list[object]:
    return [Ma, Kdj, Wr, Macd, Rsi, Cci]
