"""The registered methods, which registry.yaml combines with samples.

The kernels are imported on first use, so that listing the factors does not load Numba, SciPy or PyWavelets.
"""

import inspect
from abc import ABC, abstractmethod
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Literal

import numpy as np

import factorzoo as fz
from factorzoo_orderflow.samples import Sample, parse_sample

if TYPE_CHECKING:
    from factorzoo_orderflow.flow import OrderFlow

MIN_ORDERS = 200
MAX_LAGS = 10_000
MAX_TOUCH_DEPTH = 101

_COMMON_DOC = """\
`sample` selects orders and preserves their sequence: `small` and `large` (quantity at most, or above, the
stock-day's median), `near` and `far` (likewise by distance from the touch), a session, a percentage such
as `small 30%`, a time window such as `09:30-10:00`, or a list of these that must all hold. `sequence` is
the side (+1 buy, -1 sell), or the side times `qty` or `price`.

These choices are factorzoo's, not the report's. Orders tied at a median stay in one sample. The touch is
the mean of the median prices of the last `touch_depth` priced buys and sells. A sequence of fewer than
`min_orders` orders, or a constant one, gives NaN.
"""


@dataclass(frozen=True, kw_only=True)
class _SequenceFactor(ABC):
    """A statistic of one sequence of one sample of each stock-day's orders."""

    sample: str | tuple[str, ...] = "all"
    sequence: Literal["side", "qty", "price"] = "side"
    min_orders: int = MIN_ORDERS
    touch_depth: int = 5

    def __init_subclass__(cls) -> None:
        cls.__doc__ = f"{inspect.cleandoc(cls.__doc__ or '')}\n\n{_COMMON_DOC}"

    def __post_init__(self) -> None:
        if self.min_orders < 2:
            raise ValueError(f"`min_orders` must be at least 2, got {self.min_orders}")
        if not 1 <= self.touch_depth <= MAX_TOUCH_DEPTH:
            raise ValueError(f"`touch_depth` must be from 1 to {MAX_TOUCH_DEPTH}, got {self.touch_depth}")
        parse_sample(self.sample)  # raises for an invalid sample while the registry loads

    @cached_property
    def _conditions(self) -> Sample:
        return parse_sample(self.sample)

    @property
    def inputs(self) -> fz.Inputs:
        columns: set[str] = {"side", self.sequence}
        for condition in self._conditions:
            columns.update(condition.columns)
        return fz.Inputs(orders=tuple(sorted(columns)), lookback=0)

    def compute(self, batch: fz.OrderBatch, /) -> fz.Floats:
        from factorzoo_orderflow.flow import OrderFlow

        flow = OrderFlow(batch, self._conditions, self.sequence, self.touch_depth)
        return np.where(flow.sequences.lengths >= self.min_orders, self._compute_statistic(flow), np.nan)

    @abstractmethod
    def _compute_statistic(self, flow: OrderFlow) -> fz.Floats:
        """Return one value per stock, regardless of `min_orders`."""


@dataclass(frozen=True, kw_only=True)
class Acf(_SequenceFactor):
    """A statistic of the autocorrelation of order sides (挂单方向自相关).

    With z the sequence minus its mean, rho(k) = sum z[t] z[t+k] / sum z[t]^2 for k = 1 to `lags`.
    `intercept` (LMS, 长期记忆强度) and `slope` are those of the OLS line of rho(k) on ln k. `mean`, `std`,
    `skew` and `kurt` are the population moments of the rho(k), with excess kurtosis. A sequence no
    longer than `lags` gives NaN.

    High is long, except for the slope: orders that persist on one side are interpreted as informed
    traders' split orders. Source: Kaiyuan Securities (开源证券), 2024, section 2.1.
    """

    statistic: Literal["intercept", "slope", "mean", "std", "skew", "kurt"] = "intercept"
    lags: int = 100

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 2 <= self.lags <= MAX_LAGS:
            raise ValueError(f"`lags` must be from 2 to {MAX_LAGS:,}, got {self.lags:,}")

    def _compute_statistic(self, flow: OrderFlow) -> fz.Floats:
        if self.statistic in ("intercept", "slope"):
            return flow.get_acf_line(self.lags)[self.statistic]
        return flow.get_acf_moments(self.lags)[self.statistic]


@dataclass(frozen=True, kw_only=True)
class SpectrumKurtosis(_SequenceFactor):
    """The kurtosis of the spectrum of order sides (OST, 分拆痕迹).

    The spectrum is |DFT| of the sequence minus its mean, at its exact length n with no window, in bins
    1 to n // 2. The value is its excess kurtosis; a flat spectrum gives NaN.

    High is long, since a few strong waves indicate split orders; this direction is factorzoo's choice,
    not the report's. Source: Kaiyuan Securities (开源证券), 2024, section 2.2.
    """

    def _compute_statistic(self, flow: OrderFlow) -> fz.Floats:
        return flow.spectra.compute_moments()["kurt"]


@dataclass(frozen=True, kw_only=True)
class WaveletKurtosis(_SequenceFactor):
    """The kurtosis of the wavelet details of order sides (小波).

    The excess kurtosis of the absolute detail coefficients of the sequence minus its mean, all levels
    pooled. `wavelet` is any discrete wavelet of PyWavelets. The default db4, periodization, and
    PyWavelets' default number of levels are factorzoo's choices, not the report's.

    High is long; this direction is also factorzoo's choice. Source: Kaiyuan Securities (开源证券), 2024,
    section 2.2.
    """

    wavelet: str = "db4"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.wavelet == WaveletKurtosis.wavelet:
            return  # the default is valid, and the built-in factors must be listed without PyWavelets
        import pywt

        discrete_wavelets = pywt.wavelist(kind="discrete")
        if self.wavelet not in discrete_wavelets:
            remedy = "`wavelet` must be a discrete wavelet of PyWavelets."
            raise fz.unknown("wavelet", self.wavelet, discrete_wavelets, remedy)

    def _compute_statistic(self, flow: OrderFlow) -> fz.Floats:
        from factorzoo_orderflow.wavelet import compute_wavelet_details

        return compute_wavelet_details(flow.sequences, self.wavelet).compute_moments()["kurt"]


@dataclass(frozen=True, kw_only=True)
class StrongWave(_SequenceFactor):
    """The fraction of the spectrum of order sides that lies in its strongest waves (强波占比).

    The sum of the largest `percent` of the bins, their count rounded up, divided by the sum of all bins.
    The spectrum is |DFT| of the sequence minus its mean, at its exact length n, in bins 1 to n // 2.

    High is long; this direction is factorzoo's choice, not the report's. Source: Kaiyuan Securities
    (开源证券), 2024, section 2.2.
    """

    percent: float = 5

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 0 < self.percent < 100:
            raise ValueError(f"`percent` must be strictly between 0 and 100, got {self.percent}")

    def _compute_statistic(self, flow: OrderFlow) -> fz.Floats:
        from factorzoo_orderflow.selection import compute_top_fractions

        # Parsed from the decimal text, so that the float's binary error cannot round the bin count up.
        return compute_top_fractions(flow.spectra, Fraction(str(self.percent)) / 100)


@dataclass(frozen=True, kw_only=True)
class Island(_SequenceFactor):
    """A statistic of the lengths of order islands (订单小岛): unbroken runs of one side.

    The `mean`, `std`, `skew`, `kurt` (population moments, excess kurtosis) or `max` of the lengths of
    `both` sides' islands, of the `buy` or the `sell` islands, or the `gap`: buy minus sell. Islands of
    equal length have no skewness or kurtosis.

    High is long; the report found no effect in the gaps. Source: Kaiyuan Securities (开源证券), 2024,
    section 2.3.
    """

    statistic: Literal["mean", "std", "skew", "kurt", "max"] = "mean"
    side: Literal["both", "buy", "sell", "gap"] = "both"
    sequence: Literal["side"] = "side"

    def _compute_statistic(self, flow: OrderFlow) -> fz.Floats:
        if self.side == "gap":
            buy_statistics = flow.get_island_statistics("buy")
            sell_statistics = flow.get_island_statistics("sell")
            return buy_statistics[self.statistic] - sell_statistics[self.statistic]
        return flow.get_island_statistics(self.side)[self.statistic]
