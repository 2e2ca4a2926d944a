"""An ensemble for next-day direction, on stationary and market-wide inputs. It is not from the paper."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

import factorzoo as fz
from factorzoo.time_series import fill_forward, moving_mean, shift
from factorzoo.training import Features, Floats32, Split, labels_from
from factorzoo_models.linear import Ridge
from factorzoo_models.trees import Lightgbm
from factorzoo_models.trend.paper_inputs import INDICATORS
from factorzoo_models.trend.sample import Sample

_TICK_YUAN = 0.01
_VOLATILITY_OFFSET = 0.002  # keeps the ratios finite for a stock whose price does not move
_TYPICAL_VOLATILITY = 0.02
_MIN_WINDOW_VALUES = 5
_MAX_ABSOLUTE_INPUT = 4.0


def build_ensemble_features(sample: Sample, *, market_wide: bool = True) -> Features:
    """Return stationary ratios, each centred near 0, from the data up to day t's close.

    `market_wide` adds means over the sample's stocks, each stock's deviation from them, and the weekday.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        price_moves = _compute_price_moves(sample)
        columns = _compute_stock_inputs(sample, price_moves)
        if market_wide:
            averaged = {name: columns[name] for name in (*price_moves, "volume", "volatility")}
            columns |= _compute_market_inputs(sample, averaged)
    stacked = np.nan_to_num(np.stack(list(columns.values()), axis=2))
    values = stacked.clip(-_MAX_ABSOLUTE_INPUT, _MAX_ABSOLUTE_INPUT).astype(np.float32)
    return Features(values, tuple(columns), (0,) * len(columns))


def create_ensemble_members() -> list[Ridge | Lightgbm]:
    """Return the untrained members. With squared error on labels of 0 or 1, each predicts a probability."""
    return [
        Ridge(penalty=0.1),
        Lightgbm(rounds=150, patience=None, learning_rate=0.02, leaves=8, leaf_share=0.02, feature_share=0.3),
    ]


def fit_and_predict(
    sample: Sample, features: Features, members: Sequence[Ridge | Lightgbm], seed: int
) -> Floats32:
    """Fit `members`, and return their mean prediction, test day x stock.

    No member stops early, so they train on the validation days too.
    """
    split = sample.split
    merged_split = Split(split.end, np.arange(split.train[0], split.valid[-1] + 1), split.valid)
    for member in members:
        features.fit(member, sample.labels, merged_split, seed)
    predictions = [features.predict(member, sample.has_label, sample.test_rows) for member in members]
    return np.asarray(np.mean(predictions, axis=0))


def _compute_price_moves(sample: Sample) -> dict[str, fz.Floats]:
    """Return relative price changes. One over several days is divided by the square root of their number."""
    open_, close = sample.get_field("open"), sample.get_field("close")
    latest_close = fill_forward(close)
    moves = {f"return_{days}": (close / shift(latest_close, days) - 1) / days**0.5 for days in (1, 2, 5, 20)}
    moves["intraday"] = close / open_ - 1
    moves["gap"] = open_ / shift(latest_close, 1) - 1
    moves["previous_intraday"] = shift(moves["intraday"], 1)
    moves["below_high"] = close / sample.get_field("high") - 1
    moves["above_low"] = close / sample.get_field("low") - 1
    if "vwap" in sample.engine.market.fields:
        moves["above_vwap"] = close / sample.get_field("vwap") - 1
    return moves


def _compute_stock_inputs(sample: Sample, price_moves: Mapping[str, fz.Floats]) -> dict[str, fz.Floats]:
    """Return the inputs that depend on one stock only. The constant multipliers give them similar ranges."""
    open_, volume = sample.get_field("open"), sample.get_field("volume")
    volatility = np.sqrt(_compute_recent_mean(price_moves["return_1"] ** 2, 20)) + _VOLATILITY_OFFSET
    opened_up = labels_from(open_ / shift(open_, 1) - 1, "up")
    inputs = {name: move / volatility for name, move in price_moves.items()}
    inputs["volume"] = np.log((volume + 1) / (_compute_recent_mean(volume, 20) + 1))
    inputs["volatility"] = np.log(volatility / _TYPICAL_VOLATILITY)
    inputs["mean_gap"] = 5 * _compute_recent_mean(price_moves["gap"], 60) / volatility
    inputs["up_fraction"] = 10 * (_compute_recent_mean(opened_up, 120) - 0.5)
    if "raw_close" in sample.engine.market.fields:
        # An unchanged open counts as up, and is more likely when the tick is large relative to the price.
        inputs["tick"] = np.log1p(10 * _TICK_YUAN / sample.get_field("raw_close") / volatility)
    return inputs | sample.compute_factors([f"{name}_rule" for name in INDICATORS])


def _compute_market_inputs(sample: Sample, stock_inputs: Mapping[str, fz.Floats]) -> dict[str, fz.Floats]:
    """Return the daily mean of each of `stock_inputs`, the deviations from it, and the one-hot weekday."""
    shape = sample.labels.shape
    inputs = {}
    for name, values in stock_inputs.items():
        means = np.broadcast_to(pd.DataFrame(values).mean(axis=1).to_numpy()[:, None], shape)
        inputs[f"market_{name}"] = means
        inputs[f"{name}_minus_market"] = values - means
    weekdays = pd.DatetimeIndex(sample.dates).day_of_week.to_numpy()[:, None]
    for weekday in range(5):
        inputs[f"weekday_{weekday}"] = np.broadcast_to((weekdays == weekday).astype(float), shape)
    return inputs


def _compute_recent_mean(values: fz.Floats, window: int) -> fz.Floats:
    return moving_mean(values, window, min_count=_MIN_WINDOW_VALUES, where=np.isfinite(values))
