"""A straightforward implementation of the order-flow factors: per stock, in NumPy, SciPy and pandas."""

import math
import warnings
from fractions import Fraction

import numpy as np
import pandas as pd
import pywt
from scipy import fft, stats

HOUR = 3_600_000
SESSION_HOURS = {
    "open": (0, 9.5),
    "hour1": (9.5, 10.5),
    "hour2": (10.5, 13),
    "hour3": (13, 14),
    "hour4": (14, 14.95),
    "close": (14.95, 24),
    "last30": (14.5, 24),
}


def demean_sequence(sequence, min_orders=200):
    """Return `sequence` minus its mean, or None if it is shorter than `min_orders` or constant."""
    values = np.asarray(sequence, float)
    if len(values) < min_orders or values.min() == values.max():
        return None
    return values - values.mean()


def compute_moments(values):
    """Return the population moments of `values`, or NaN for each if `values` is None."""
    if values is None:
        return dict.fromkeys(["mean", "std", "skew", "kurt"], np.nan)
    mean, std = values.mean(), values.std()
    if std <= 1e-9 * abs(mean):
        return {"mean": mean, "std": 0.0, "skew": np.nan, "kurt": np.nan}
    scores = (values - mean) / std
    squares = scores * scores
    return {"mean": mean, "std": std, "skew": (squares * scores).mean(), "kurt": (squares**2).mean() - 3}


def compute_acf(demeaned, lag_count=100):
    products = [demeaned[:-lag] @ demeaned[lag:] for lag in range(1, lag_count + 1)]
    return np.array(products) / (demeaned @ demeaned)


def compute_acf_statistics(sequence, lag_count=100, min_orders=200):
    demeaned = demean_sequence(sequence, max(min_orders, lag_count + 1))
    if demeaned is None:
        return compute_moments(None) | {"intercept": np.nan, "slope": np.nan}
    acf = compute_acf(demeaned, lag_count)
    slope, intercept = np.polyfit(np.log(np.arange(1, lag_count + 1)), acf, 1)
    return compute_moments(acf) | {"intercept": intercept, "slope": slope}


def compute_spectrum(sequence, min_orders=200):
    demeaned = demean_sequence(sequence, min_orders)
    return None if demeaned is None else np.abs(fft.rfft(demeaned))[1:]


def compute_strong_wave(spectrum, percent):
    if spectrum is None:
        return np.nan
    top_count = math.ceil(Fraction(str(percent)) * len(spectrum) / 100)
    return np.partition(spectrum, -top_count)[-top_count:].sum() / spectrum.sum()


def compute_wavelet_kurtosis(sequence, wavelet="db4", min_orders=200):
    demeaned = demean_sequence(sequence, min_orders)
    details = [] if demeaned is None else pywt.wavedec(demeaned, wavelet, "periodization")[1:]
    return compute_moments(np.abs(np.concatenate(details)) if details else None)["kurt"]


def compute_island_statistics(side, min_orders=200):
    """Return the statistics of the island lengths, by side and then by name."""
    if demean_sequence(side, min_orders) is None:
        return dict.fromkeys(["both", "buy", "sell", "gap"], compute_moments(None) | {"max": np.nan})
    starts = np.flatnonzero(np.diff(side, prepend=0))
    lengths, is_buy = np.diff(starts, append=len(side)), side[starts] > 0
    lengths_by_side = {"both": lengths, "buy": lengths[is_buy], "sell": lengths[~is_buy]}
    statistics = {
        name: compute_moments(values) | {"max": values.max()} for name, values in lengths_by_side.items()
    }
    statistics["gap"] = {name: value - statistics["sell"][name] for name, value in statistics["buy"].items()}
    return statistics


def compute_price_and_distance(side, price_e4, depth=5):
    """Return both in 1/10,000 yuan, where halves and quarters are exact, with NaN for a missing value."""
    price = pd.Series(np.where(price_e4 > 0, price_e4, np.nan))

    def compute_preceding_median(mask):
        return price[mask & (price_e4 > 0)].rolling(depth, 1).median().reindex(price.index).ffill().shift()

    touch = (compute_preceding_median(side == 1) + compute_preceding_median(side == -1)) / 2
    filled_price = price.fillna(touch)
    return filled_price.to_numpy(), (filled_price - touch).abs().to_numpy()


def compute_median(values):
    """Return the median of the values that are not NaN, or NaN (without a warning) if there are none."""
    valid_values = values[~np.isnan(values)]
    return np.median(valid_values) if len(valid_values) else np.nan


def select_sequences(time, side, price_e4, qty):
    """Return the sides of each of the 11 samples, and the signed ``qty`` and ``price`` of all orders."""
    price, distance = compute_price_and_distance(side, price_e4)
    median_qty, median_distance = compute_median(qty), compute_median(distance)
    masks = {
        "small": qty <= median_qty,
        "large": qty > median_qty,
        "near": distance <= median_distance,
        "far": distance > median_distance,
    }
    for name, (start, stop) in SESSION_HOURS.items():
        masks[name] = (time >= round(start * HOUR)) & (time < round(stop * HOUR))
    sequences = {name: side[mask] for name, mask in masks.items()}
    return sequences | {"qty": side * qty, "price": (side * price)[~np.isnan(price)]}


def compute_stock_values(time, side, price_e4, qty):
    """Return one stock-day's 62 values: all but ``memo``, which is cross-sectional."""
    side = side.astype(np.int64)
    sequences = select_sequences(time, side, price_e4, qty.astype(float))

    statistics = compute_acf_statistics(side)
    values = {"lms": statistics["intercept"], "lms_slope": statistics["slope"]}
    values |= {f"acf_{moment}": statistics[moment] for moment in ("mean", "std", "skew", "kurt")}
    for name, sequence in sequences.items():
        statistics = compute_acf_statistics(sequence)
        values[f"lms_{name}"] = statistics["intercept"]
        values |= {f"acf_{moment}_{name}": statistics[moment] for moment in ("skew", "kurt")}

    spectrum = compute_spectrum(side)
    values["ost"] = compute_moments(compute_spectrum(sequences["small"]))["kurt"]
    values["ost_all"] = compute_moments(spectrum)["kurt"]
    values["ost_wavelet"] = compute_wavelet_kurtosis(sequences["small"])
    values |= {f"strong_wave_{percent}": compute_strong_wave(spectrum, percent) for percent in (1, 5, 10)}

    islands = compute_island_statistics(side)
    values |= {f"island_{name}": value for name, value in islands["both"].items()}
    for moment in ("mean", "std"):
        values |= {f"island_{moment}_{name}": islands[name][moment] for name in ("buy", "sell", "gap")}
    return values


def compute_day_values(stocks):
    """Return all 63 values with a row per stock, from each stock's (time, side, price_e4, qty)."""
    table = pd.DataFrame([compute_stock_values(*columns) for columns in stocks], dtype=float)
    with warnings.catch_warnings(action="ignore"):  # a day may have too few stocks for a z-score
        scores = stats.zscore(table[["acf_skew_last30", "acf_kurt_last30"]].to_numpy(), nan_policy="omit")
    return table.assign(memo=scores.mean(axis=1))


def split_stocks(batch):
    """Return an iterator over each stock's (time, side, price_e4, qty)."""
    columns = batch.time, batch.side, batch.price_e4, batch.qty
    return zip(*(np.split(column, batch.offsets[1:-1]) for column in columns), strict=True)
