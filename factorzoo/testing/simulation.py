"""A simulated A-share market, with the events that factor code often mishandles."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from factorzoo._utils.arrays import Bools, Dates, Floats
from factorzoo.market import ArrayData, Market, sessions
from factorzoo.market.data import PRICE_FIELDS
from factorzoo.market.rules import compute_daily_limits, compute_limit_price
from factorzoo.protocols.order_batch import OrderBatch
from factorzoo.testing.order_flow import generate_stock_codes, simulate_orders

if TYPE_CHECKING:
    import pandas as pd

_INDUSTRIES = ("银行", "医药", "电子", "机械", "食品", "化工")
_PERSISTENCE = 0.97  # of a stock's splitting, from one day to the next
_INDEX_QUANTILES = {"hs300": (0.0, 0.25), "csi1000": (0.3, 0.68)}  # by capitalisation, largest first
_REVIEW_DAYS = 60


@dataclass(frozen=True, eq=False)
class Simulation:
    """One simulated history, as a `Market` and as the files that a user would import."""

    data: ArrayData
    splitting: Floats
    """The latent variable: how much of each stock-day's flow is split orders, in standard deviations."""
    seed: int

    def market(self) -> Market:
        return Market(self.data)

    def bars(self) -> pd.DataFrame:
        """Return the traded days in the plain layout: raw prices, with the ex-rights previous close."""
        import pandas as pd

        arrays = self.data.arrays
        rows, columns = np.nonzero(~np.isnan(arrays["close"]))
        raw = {name: f"raw_{name}" for name in (*PRICE_FIELDS, "prev_close")}
        other_fields = {
            name: name for name in ("volume", "amount", "turnover", "total_cap", "float_cap", "is_st")
        }
        frame = pd.DataFrame(
            {name: arrays[field][rows, columns] for name, field in (raw | other_fields).items()}
        )
        frame.insert(0, "date", self.data.dates[rows].astype("datetime64[ns]"))
        frame.insert(1, "asset", pd.Index(self.data.assets).take(columns))
        frame["industry"] = pd.Index(_INDUSTRIES).take(arrays["industry"][rows, columns].astype(int))
        return frame.astype({"volume": np.int64, "is_st": np.int8})

    def members(self, universe: str) -> pd.DataFrame:
        """Return a scaled-down ``hs300`` or ``csi1000`` as ``asset, start, end`` with both ends inclusive."""
        import pandas as pd

        changes = np.diff(self.data.membership[universe].T.astype(np.int8), prepend=0, append=0)
        (stocks, starts), (_, stops) = np.nonzero(changes > 0), np.nonzero(changes < 0)
        dates = self.data.dates.astype(str)
        return pd.DataFrame(
            {"asset": np.array(self.data.assets)[stocks], "start": dates[starts], "end": dates[stops - 1]}
        )

    def orders(self, row: int, size: int = 1500) -> OrderBatch:
        """Return the orders of the day in `row`: about `size` for each stock that traded."""
        close = self.data.arrays["raw_close"][row]
        traded = np.flatnonzero(~np.isnan(close))
        sizes = size * np.random.default_rng([self.seed, row, 1]).lognormal(0, 0.2, len(traded))
        return simulate_orders(
            sizes,
            seed=[self.seed, row, 2],
            splitting=np.clip(0.55 + 0.2 * self.splitting[row, traded], 0.05, 0.98),
            price=close[traded],
            date=self.data.dates[row].item(),
            assets=[self.data.assets[column] for column in traded.tolist()],
        )


def simulate(
    stocks: int = 40, days: int = 300, *, seed: int = 0, signal: float = 0.0, start: str = "2021-01-04"
) -> Simulation:
    """Simulate a market with suspensions, limit days, ex-dates, ST periods, listings and index changes.

    Some stocks are delisted. Prices are a random walk, plus `signal` of daily return for each standard
    deviation of the previous day's splitting. Nothing else predicts them.
    """
    rng = np.random.default_rng(seed)
    dates: Dates = sessions()[sessions() >= np.datetime64(start)][:days]
    if len(dates) < days:
        raise ValueError(
            f"`days` must be at most {len(dates)}, the calendar's days from {start}; got {days}."
        )
    assets, shape = generate_stock_codes(stocks), (days, stocks)
    splitting = rng.standard_normal(shape)
    for row in range(1, days):
        splitting[row] = _PERSISTENCE * splitting[row - 1] + np.sqrt(1 - _PERSISTENCE**2) * splitting[row]
    listing_rows = np.where(np.arange(stocks) % 13 == 5, rng.integers(0, days // 2 + 1, stocks), 0)
    delisting_rows = np.where(
        np.arange(stocks) % 29 == 7, rng.integers(days * 2 // 3, days + 1, stocks), days
    )
    is_listed = (np.arange(days)[:, None] >= listing_rows) & (np.arange(days)[:, None] < delisting_rows)
    traded = is_listed & ~_simulate_periods(rng, shape, 0.003, 6)
    traded[listing_rows, np.arange(stocks)] = True
    is_st = _simulate_periods(rng, shape, 0.0003, 80)
    limits = compute_daily_limits(dates, assets, is_st, np.zeros(shape, bool))
    industry = rng.integers(0, len(_INDUSTRIES), stocks)

    common_returns = rng.normal(0, 0.009, (days, 1)) * rng.uniform(0.6, 1.4, stocks)
    common_returns += rng.normal(0, 0.004, (days, len(_INDUSTRIES)))[:, industry]
    intraday = common_returns + rng.standard_t(5, shape) * rng.uniform(0.009, 0.018, stocks)
    intraday[1:] += signal * splitting[:-1]
    overnight = rng.normal(0, 0.005, shape) + rng.choice([-0.25, 0, 0.25], shape, p=[0.001, 0.998, 0.001])
    dilution = np.where(traded & (rng.random(shape) < 0.004), rng.choice([1.02, 1.3], shape), 1.0)
    arrays = _simulate_prices(rng, traded, limits, overnight, intraday, dilution)

    shares = rng.lognormal(20, 1.0, stocks) * np.cumprod(dilution, axis=0)
    float_shares = shares * rng.uniform(0.4, 1.0, stocks)
    last_close = arrays.pop("last_close")
    volume = np.where(traded, 100 * np.ceil(float_shares * rng.lognormal(-4.2, 0.6, shape) / 100), np.nan)
    arrays |= {
        "volume": volume,
        "amount": np.round(volume * sum(arrays[f"raw_{name}"] for name in PRICE_FIELDS) / 4, 2),
        "turnover": volume / float_shares,
        "total_cap": np.where(is_listed, shares * last_close, np.nan),
        "float_cap": np.where(is_listed, float_shares * last_close, np.nan),
        "is_st": np.where(is_listed, is_st, np.nan),
        "industry": np.where(is_listed, industry, np.nan),
    }
    index_levels = 1000 * np.cumprod([1, *(1 + common_returns.mean(axis=1))])
    levels = {"000300.SH": (index_levels[:-1], index_levels[1:])}
    data = ArrayData(
        dates,
        assets,
        arrays,
        {"industry": _INDUSTRIES},
        None,
        _select_index_members(arrays["total_cap"]),
        levels,
    )
    return Simulation(data, splitting, seed)


def _simulate_periods(
    rng: np.random.Generator, shape: tuple[int, int], rate: float, mean_length: float
) -> Bools:
    """Return periods that start with the daily probability `rate`, and last `mean_length` days on average."""
    periods = np.zeros(shape, bool)
    for row, column in np.argwhere(rng.random(shape) < rate):
        periods[row : row + rng.geometric(1 / mean_length), column] = True
    return periods


def _simulate_prices(
    rng: np.random.Generator,
    traded: Bools,
    limits: Floats,
    overnight: Floats,
    intraday: Floats,
    dilution: Floats,
) -> dict[str, Floats]:
    """Return raw prices in whole fen within the day's limits, the adjusted prices, and ``last_close``."""
    raw = {name: np.empty(traded.shape) for name in (*PRICE_FIELDS, "prev_close")}
    last_closes, adjustments = np.empty(traded.shape), np.empty(traded.shape)
    last_close, adjustment = np.round(rng.lognormal(3, 0.5, traded.shape[1]), 2), np.ones(traded.shape[1])
    for row, is_trading in enumerate(traded):
        prev_close = np.round(last_close / dilution[row], 2)
        lower_limit = np.maximum(compute_limit_price(prev_close, -limits[row]), 0.01)
        upper_limit = compute_limit_price(prev_close, limits[row])
        open_move, close_move = overnight[row], overnight[row] + intraday[row]
        upper_wick, lower_wick = rng.exponential(0.006, (2, len(last_close)))
        moves = {
            "open": open_move,
            "high": np.maximum(open_move, close_move) + upper_wick,
            "low": np.minimum(open_move, close_move) - lower_wick,
            "close": close_move,
        }
        for name, move in moves.items():
            raw[name][row] = np.clip(np.round(prev_close * (1 + move), 2), lower_limit, upper_limit)
        raw["prev_close"][row] = prev_close
        adjustment = adjustment * last_close / prev_close
        last_close = np.where(is_trading, raw["close"][row], last_close)
        adjustments[row], last_closes[row] = adjustment, last_close
    arrays: dict[str, Floats] = {
        f"raw_{name}": np.where(traded, values, np.nan) for name, values in raw.items()
    }
    arrays |= {name: arrays[f"raw_{name}"] * adjustments for name in PRICE_FIELDS}
    return arrays | {"last_close": last_closes}


def _select_index_members(capitalisation: Floats) -> Mapping[str, Bools]:
    """Return each index's members by size, reviewed every 60 days on the previous day's capitalisation."""
    review_rows = np.maximum(np.arange(len(capitalisation)) // _REVIEW_DAYS * _REVIEW_DAYS - 1, 0)
    sizes = capitalisation[review_rows]
    ranks = np.argsort(np.argsort(-sizes, axis=1), axis=1)
    quantiles = ranks / np.isfinite(sizes).sum(axis=1, keepdims=True)
    is_listed = np.isfinite(capitalisation)
    return {
        name: (quantiles >= top) & (quantiles < bottom) & is_listed
        for name, (top, bottom) in _INDEX_QUANTILES.items()
    }
