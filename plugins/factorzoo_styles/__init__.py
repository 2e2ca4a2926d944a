"""Style factors (风格因子): size, price, liquidity, reversal, momentum, volatility and beta."""

import factorzoo as fz
from factorzoo_styles.factors import Beta, Liquidity, LogField, PastReturn, Volatility


@fz.hookimpl
def register_factors() -> list[object]:
    return [LogField, Liquidity, PastReturn, Volatility, Beta]
