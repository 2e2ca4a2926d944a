"""The description of one output line of an indicator."""

import math
from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class LineSpec:
    """One line of an indicator, and how its rule reads it."""

    name: str
    min_bar_count: int
    """The line is NaN until the stock has had this many bars."""
    is_price: bool = False
    """Whether the line is in yuan, and not an oscillator on a scale of 100."""
    buy_condition: Literal["rising", "falling", "below_close"] = "rising"
    oversold: float = -math.inf
    overbought: float = math.inf
