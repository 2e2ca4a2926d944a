import numpy as np

import factorzoo as fz

LAST_HALF_HOUR_START = 52_200_000  # 14:30, in milliseconds since midnight


@fz.bar_factor(lookback="window", traded_only=True, direction=1, tags=["tutorial"])
def overnight(bars: fz.Bars, window: int = 20):
    """The mean overnight return (隔夜收益) of the stock's last `window` bars. High is long."""
    return (bars.open / bars.close.shift(1) - 1).rolling(window).mean()


@fz.order_factor(columns=["time", "side"], smooth=20, direction=1, tags=["tutorial"])
def late_buying(orders: fz.Orders) -> float:
    """Buys less sells, as a fraction of the orders from 14:30. High is long."""
    sides = orders.side[orders.time >= LAST_HALF_HOUR_START]
    return sides.mean() if len(sides) else np.nan
