"""The state that all factors of one evaluation share: the market, universes, returns and exposures."""

from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from functools import cache, cached_property, partial
from typing import Any

import numpy as np

import factorzoo as fz
from factorzoo import cross_section, stats
from factorzoo.backtest import Backtester
from factorzoo.cross_section import DoubledRanks
from factorzoo.market import parse_symbol
from factorzoo_evaluation.asset_labels import is_mostly_a_shares
from factorzoo_evaluation.packed_universe import PackedUniverse

BASIS_POINTS_PER_UNIT = 1e4
SIZE_STYLES = ("size", "float_size")
"""In order of preference."""

_DEFAULT_COST_BASIS_POINTS = 3 + 10  # commission and slippage
_INDEX_CODES = {"hs300": "000300.SH", "csi500": "000905.SH", "csi1000": "000852.SH", "sse50": "000016.SH"}
_MIN_RELATIVE_SIZE_COVERAGE = 0.95
_MAX_DAILY_GAP_DAYS = 4
_MIN_WEEKDAY_FRACTION = 0.9

type _ArrayReader = Callable[[], fz.Floats]


class EvaluationContext:
    """Shared inputs, cached per universe. Every series covers the whole history; `rows` selects from it."""

    def __init__(
        self,
        request: fz.SheetRequest,
        market: fz.Market,
        engine: fz.Engine | None = None,
        asset_labels: Sequence[Any] = (),
    ) -> None:
        self.request, self.market, self.engine = request, market, engine
        self.asset_labels = asset_labels
        """The column labels of the user's prices, if there is no engine."""
        self.universes: list[PackedUniverse] = []
        self.universe_errors: dict[str, str] = {}
        """The error message of each default universe that lacks its data."""

        _require_adjusted_prices(market)
        dates = market.dates
        self.rows = fz.between(dates, request.start, request.end)
        if self.rows.start >= self.rows.stop:
            raise fz.MissingDataError(
                f"There are no bars on those dates (`start` {request.start}, `end` {request.end}). "
                f"The bars run from {dates[0]} to {dates[-1]}."
            )
        self.trading = fz.Trading(market, entry=request.entry, filters=request.filters)
        self.horizons = sorted({int(horizon) for horizon in request.horizons})
        self.months = dates.astype("datetime64[M]")
        self.cost_basis_points = _DEFAULT_COST_BASIS_POINTS if request.cost is None else request.cost
        self.periods_per_year = stats.TRADING_DAYS_PER_YEAR if engine else _estimate_periods_per_year(dates)
        self.benchmark_code = self._resolve_index_code(request.benchmark) if request.benchmark else None
        self.is_simulated = engine is not None and engine.simulated

    @cached_property
    def has_stamp_duty(self) -> bool:
        return self.engine is not None or is_mostly_a_shares(self.asset_labels)

    @cached_property
    def backtester(self) -> Backtester:
        cost_rate = self.cost_basis_points / BASIS_POINTS_PER_UNIT
        return Backtester(self.trading, cost_rate=cost_rate, charge_stamp_duty=self.has_stamp_duty)

    @property
    def sections(self) -> list[fz.Section]:
        return self.engine.catalogue.sections if self.engine else []

    @property
    def industries(self) -> Sequence[str]:
        """The industry names, indexed by the codes in the field ``industry``."""
        return self.market.data.get_labels("industry") if "industry" in self.market.fields else ()

    @cached_property
    def style_errors(self) -> dict[str, str]:
        """For each factor tagged ``style``, the error that computing it raised, or an empty string."""
        names = [name for name, item in self._factor_items.items() if "style" in item.tags]
        errors = dict.fromkeys(names, "")
        for name, read in self._create_readers(names).items():
            try:
                self._cache_per_universe(("style", name), read, PackedUniverse.compute_ranks)
            except fz.FactorzooError as error:
                errors[name] = str(error)
        return errors

    @cached_property
    def controls(self) -> list[str]:
        """The available ones of size and industry. Tradable size replaces total size if that has gaps."""
        value_counts = {
            name: sum(
                np.count_nonzero(self.get_style_ranks(universe, name)[self.rows])
                for universe in self.universes
            )
            for name in SIZE_STYLES
            if self.style_errors.get(name) == ""
        }
        controls = []
        for name, count in value_counts.items():
            if count and count >= _MIN_RELATIVE_SIZE_COVERAGE * max(value_counts.values()):
                controls.append(name)
                break
        if self.industries:
            controls.append("industry")
        return controls

    def get_returns(self, universe: PackedUniverse, horizon: int) -> fz.Floats:
        """Return the forward returns over `horizon` trading days, shape (date, slot)."""
        read = partial(self.trading.forward_returns, horizon)
        return self._cache_per_universe(("returns", horizon), read, PackedUniverse.pack)[universe]

    def get_return_ranks(self, universe: PackedUniverse, horizon: int) -> DoubledRanks:
        """Return the doubled ranks of the forward returns. Only requested horizons keep the returns too."""
        key = ("return_ranks", horizon)
        if horizon in self.horizons:
            return universe.shared(
                key, lambda: cross_section.compute_doubled_ranks(self.get_returns(universe, horizon))
            )
        read = partial(self.trading.forward_returns, horizon)
        return self._cache_per_universe(key, read, PackedUniverse.compute_ranks)[universe]

    def get_style_ranks(self, universe: PackedUniverse, name: str) -> DoubledRanks:
        """Return the doubled ranks of the style factor `name`, shape (date, slot)."""
        read = partial(self._read_values, name)
        return self._cache_per_universe(("style", name), read, PackedUniverse.compute_ranks)[universe]

    def get_exposure(self, universe: PackedUniverse, name: str) -> fz.Floats:
        """Return the factor or bar field `name`, shape (date, slot)."""
        read = partial(self._read_values, name)
        return self._cache_per_universe(("exposure", name), read, PackedUniverse.pack)[universe]

    def load_exposures(self, names: Sequence[str]) -> None:
        """Compute `names` together and cache them for `get_exposure`. Raise if one is unavailable."""
        for name, read in self._create_readers(names).items():
            self._cache_per_universe(("exposure", name), read, PackedUniverse.pack)

    def neutralize(self, universe: PackedUniverse, values: fz.Floats, against: Sequence[str]) -> fz.Floats:
        """Return the residuals of the packed `values` within `universe`.

        A residual over the whole market would not be neutral within a subset of it.
        """
        if self.engine is None:
            raise fz.FactorzooError(f"`neutralize` requires a workspace, got {list(against)}.")
        numeric_names, categorical_name = self.engine.split_exposures(against)
        exposures = [self.get_exposure(universe, name) for name in numeric_names]
        groups = self.get_exposure(universe, categorical_name) if categorical_name else None
        return cross_section.neutralize(values, exposures, groups)

    def get_index_code(self, universe: PackedUniverse) -> str | None:
        """Return the requested benchmark, or else the index of `universe` if its levels were imported."""
        if self.benchmark_code:
            return self.benchmark_code
        code = _INDEX_CODES.get(universe.name)
        return code if code in self.market.data.indexes else None

    def compute_index_returns(self, code: str, entry_row: int) -> fz.Floats:
        """Return the close-to-close returns of an index, starting from the trade price on `entry_row`."""
        opens, closes = self.market.data.index(code)
        returns = closes / fz.shift(closes, 1) - 1
        if self.trading.lag and opens[entry_row] > 0:
            returns[entry_row] = closes[entry_row] / opens[entry_row] - 1
        return returns

    @property
    def _factor_items(self) -> dict[str, fz.Item[Any]]:
        return self.engine.catalogue.items["factors"] if self.engine else {}

    def _create_readers(self, names: Sequence[str]) -> dict[str, _ArrayReader]:
        """Return a function that reads each factor or bar field. The factors share one computation."""
        readers: dict[str, _ArrayReader] = {name: partial(self._read_values, name) for name in names}
        factor_names = [name for name in readers if name in self._factor_items]
        if self.engine and factor_names:
            # If planning fails, the separate readers remain, and only those of the failing factors raise.
            with suppress(fz.FactorzooError):
                computation = self.engine.run(factor_names)
                readers |= {name: partial(computation.array, name, comparable=True) for name in factor_names}
        return readers

    def _read_values(self, name: str) -> fz.Floats:
        """Read one factor or bar field, shape (date, asset)."""
        if self.engine and name in self._factor_items:
            return next(self.engine.arrays([name], comparable=True))
        # For a missing `industry`, the market's error is more useful: it says what to import.
        if name not in self.market.fields and name != "industry":
            raise fz.unknown("factor or bar field", name, [*self._factor_items, *self.market.fields])
        return self.market.field(name)

    def _cache_per_universe[T](
        self, key: Hashable, read: _ArrayReader, convert: Callable[[PackedUniverse, fz.Floats], T]
    ) -> dict[PackedUniverse, T]:
        """Return ``convert(universe, read())`` for every universe, cached under `key`.

        All universes are converted together, so the market-wide array is read once and then freed.
        """
        read_once = cache(read)

        def convert_values(universe: PackedUniverse) -> T:
            return convert(universe, read_once())

        return {
            universe: universe.shared(key, partial(convert_values, universe)) for universe in self.universes
        }

    def _resolve_index_code(self, benchmark: str) -> str:
        """Return the imported index that `benchmark` names, as a code in any format or a universe name."""
        symbols = [parse_symbol(benchmark, exchange) for exchange in ("SH", "SZ")]
        for code in (benchmark, _INDEX_CODES.get(benchmark), *(symbol.code for symbol in symbols if symbol)):
            if code and code in self.market.data.indexes:
                return code
        remedy = "Import the index's daily levels with `factorzoo import bars`."
        raise fz.unknown("index", benchmark, self.market.data.indexes, remedy)


def _require_adjusted_prices(market: fz.Market) -> None:
    """Raise `MissingDataError` if no stock has adjusted closes, which only reading the field detects."""
    market.field("close")


def _estimate_periods_per_year(dates: fz.Dates) -> float:
    """Return 252 for daily prices on weekdays, and the observed rate for any other calendar."""
    gap_days = np.diff(dates).astype(np.int64)
    if not len(gap_days):
        return stats.TRADING_DAYS_PER_YEAR
    if np.median(gap_days) < _MAX_DAILY_GAP_DAYS and np.is_busday(dates).mean() > _MIN_WEEKDAY_FRACTION:
        return stats.TRADING_DAYS_PER_YEAR
    return 365.25 / float(gap_days.mean())
