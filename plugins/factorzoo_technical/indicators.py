"""The indicators. Each one's formula turns a tile of prices into its lines."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

import factorzoo as fz
from factorzoo_technical.base import Indicator
from factorzoo_technical.lines import LineSpec

if TYPE_CHECKING:
    from factorzoo_technical.operators import Formula, OperatorFactory

WindowLength = Annotated[int, Field(ge=1, le=1000, strict=True)]
AverageType = Literal["smoothed", "simple"]

# The lookback in days is unbounded: a window of bars spans a suspension of any length.
_CLOSE_INPUTS = fz.Inputs(bars=("chart_close",))
_RANGE_INPUTS = fz.Inputs(bars=("chart_close", "chart_high", "chart_low"))


def _validate_thresholds(oversold: float, overbought: float) -> None:
    if not (math.isfinite(oversold) and math.isfinite(overbought) and oversold <= overbought):
        raise ValueError(
            f"`oversold` ({oversold}) and `overbought` ({overbought}) must be finite, and in that order"
        )


@dataclass(frozen=True)
class Ma(Indicator):
    """Moving average (均线): the mean of the last `window` closes, or its rule.

    The closes are adjusted, and the mean is given in the day's own raw yuan where raw prices are known,
    so it is what a terminal showed that day. Factor comparisons and models divide it by the close.
    The rule is +1 when the close is above the mean, else -1, and +1 is long.
    """

    window: WindowLength = 10
    rule: bool = False

    inputs = _CLOSE_INPUTS

    @property
    def line_spec(self) -> LineSpec:
        return LineSpec("ma", self.window, is_price=True, buy_condition="below_close")

    def build_formula(self, operators: OperatorFactory) -> Formula:
        mean = operators.create_mean(self.window)
        return lambda close: {"ma": mean(close)}


@dataclass(frozen=True)
class Kdj(Indicator):
    """Stochastic oscillator (KDJ 随机指标): its K, D or J line, or that line's rule.

    P = 100 (close - lowest low) / (highest high - lowest low) over the last `window` bars, fewer at the
    start, and 50 where the range is zero. K = S(P, k_window), D = S(K, d_window) and J = 3K - 2D, where
    S(x, n) is y = y' + (x - y') / n, started at the first x. `average: simple` takes plain means instead:
    Lin and Kang's K is P(10) itself, and their D its 10-bar mean. The windows 9, 3, 3 are the
    terminals' defaults. The rule is +1 when the line rose, else -1, and +1 is long.
    """

    line: Literal["k", "d", "j"] = "k"
    window: WindowLength = 9
    k_window: WindowLength = 3
    d_window: WindowLength = 3
    average: AverageType = "smoothed"
    rule: bool = False

    inputs = _RANGE_INPUTS

    @property
    def line_spec(self) -> LineSpec:
        return LineSpec(self.line, self.window)

    def build_formula(self, operators: OperatorFactory) -> Formula:
        stochastic = operators.create_stochastic(self.window)
        create_average = operators.create_mean if self.average == "simple" else operators.create_smoothed_mean
        k_average, d_average = create_average(self.k_window), create_average(self.d_window)

        def compute_lines(close: fz.Floats, high: fz.Floats, low: fz.Floats) -> dict[str, fz.Floats]:
            k = k_average(stochastic(close, high, low))
            d = d_average(k) if operators.is_requested("d", "j") else k
            return {"k": k, "d": d, "j": 3 * k - 2 * d if operators.is_requested("j") else k}

        return compute_lines


@dataclass(frozen=True)
class Wr(Indicator):
    """Williams' %R (威廉指标) from 0 to 100, as Chinese terminals draw it, or its rule.

    WR = 100 (highest high - close) / (highest high - lowest low) over the last `window` bars, and 50
    where the range is zero: minus TA-Lib's WILLR. The rule is +1 when it fell, else -1, and +1 is long.
    """

    window: WindowLength = 10
    rule: bool = False

    inputs = _RANGE_INPUTS

    @property
    def line_spec(self) -> LineSpec:
        return LineSpec("wr", self.window, buy_condition="falling")

    def build_formula(self, operators: OperatorFactory) -> Formula:
        stochastic = operators.create_stochastic(self.window)
        return lambda close, high, low: {"wr": 100 - stochastic(close, high, low)}


@dataclass(frozen=True)
class Macd(Indicator):
    """MACD (平滑异同移动平均线): its DIF line, DEA line or bar, or that line's rule.

    DIF = EMA(close, fast) - EMA(close, slow), DEA = EMA(DIF, signal), and the bar is 2 (DIF - DEA). Each
    EMA starts at its first value, and the lines are given from bar `slow`. Lin and Kang's MACD is DEA.
    The lines run on adjusted closes, and are given in the day's own raw yuan where raw prices are known;
    factor comparisons and models divide them by the close. The rule is +1 when the line rose on the adjusted
    chart, else -1, and +1 is long.
    """

    line: Literal["dif", "dea", "bar"] = "dif"
    fast: WindowLength = 12
    slow: WindowLength = 26
    signal: WindowLength = 9
    rule: bool = False

    def __post_init__(self) -> None:
        if self.fast >= self.slow:
            raise ValueError(f"`fast` ({self.fast}) must be less than `slow` ({self.slow})")

    inputs = _CLOSE_INPUTS

    @property
    def line_spec(self) -> LineSpec:
        return LineSpec(self.line, self.slow, is_price=True)

    def build_formula(self, operators: OperatorFactory) -> Formula:
        fast_ema, slow_ema, signal_ema = map(operators.create_ema, (self.fast, self.slow, self.signal))

        def compute_lines(close: fz.Floats) -> dict[str, fz.Floats]:
            dif = fast_ema(close) - slow_ema(close)
            dea = signal_ema(dif) if operators.is_requested("dea", "bar") else dif
            return {"dif": dif, "dea": dea, "bar": 2 * (dif - dea) if operators.is_requested("bar") else dif}

        return compute_lines


@dataclass(frozen=True)
class Rsi(Indicator):
    """Relative strength index (RSI 相对强弱指标), or its rule.

    RSI = 100 S(gain, window) / S(|change|, window) from bar `window` + 1, and 50 if nothing moved, where
    S(x, n) is y = y' + (x - y') / n, started at the first change. `average: simple` takes plain means, as
    Lin and Kang do. The window of 14 is factorzoo's choice. The rule is +1 below `oversold`, -1 above
    `overbought`, and between them +1 when RSI rose, else -1; +1 is long.
    """

    window: WindowLength = 14
    average: AverageType = "smoothed"
    oversold: float = 30
    overbought: float = 70
    rule: bool = False

    def __post_init__(self) -> None:
        _validate_thresholds(self.oversold, self.overbought)

    inputs = _CLOSE_INPUTS

    @property
    def line_spec(self) -> LineSpec:
        return LineSpec("rsi", self.window + 1, oversold=self.oversold, overbought=self.overbought)

    def build_formula(self, operators: OperatorFactory) -> Formula:
        create_average = operators.create_mean if self.average == "simple" else operators.create_smoothed_mean
        gain_average, change_average = create_average(self.window), create_average(self.window)
        changes, percentage = operators.create_changes(), operators.create_percentage()

        def compute_lines(close: fz.Floats) -> dict[str, fz.Floats]:
            gains, absolute_changes = changes(close)
            return {"rsi": percentage(gain_average(gains), change_average(absolute_changes))}

        return compute_lines


@dataclass(frozen=True)
class Cci(Indicator):
    """Commodity channel index (CCI 顺势指标), or its rule.

    CCI = (M - mean M) / (0.015 x mean absolute deviation of M) over the last `window` bars, where
    M = (high + low + close) / 3, and 0 if M is flat. The window of 14 is factorzoo's choice. The rule is +1
    below `oversold`, -1 above `overbought`, and between them +1 when CCI rose, else -1; +1 is long.
    """

    window: WindowLength = 14
    oversold: float = -100
    overbought: float = 100
    rule: bool = False

    def __post_init__(self) -> None:
        _validate_thresholds(self.oversold, self.overbought)

    inputs = _RANGE_INPUTS

    @property
    def line_spec(self) -> LineSpec:
        return LineSpec("cci", self.window, oversold=self.oversold, overbought=self.overbought)

    def build_formula(self, operators: OperatorFactory) -> Formula:
        cci = operators.create_cci(self.window)
        return lambda close, high, low: {"cci": cci(close, high, low)}
