from dataclasses import dataclass
from typing import Annotated

from pydantic import Field

import factorzoo as fz


@dataclass(frozen=True)
class MostTraded:
    """The `share` of stocks with the highest mean amount (成交额) over the 20 days up to each day."""

    share: Annotated[float, Field(gt=0, le=1)] = 0.5

    def members(self, market: fz.Market, /) -> fz.Bools:
        from factorzoo import cross_section

        amount = fz.Panel(market.dates, market.assets, market.field("amount")).frame()
        return cross_section.rank(amount.rolling(20, min_periods=10).mean()).to_numpy() > 1 - self.share
