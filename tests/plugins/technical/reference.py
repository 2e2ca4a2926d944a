"""A reference implementation of the indicators for one stock, in pandas."""

import numpy as np
import pandas as pd


def smoothed_mean(x, n):
    return x.ewm(alpha=1 / n, adjust=False).mean()


def stochastic(bars, n):
    low, high = bars.low.rolling(n, min_periods=1).min(), bars.high.rolling(n, min_periods=1).max()
    return (100 * (bars.close - low) / (high - low)).mask(high - low < 1e-10, 50.0)


def simple_mean(x, n):
    return x.rolling(n).apply(np.mean, raw=True)


def rsi(close, average, n):
    change = close.diff().iloc[1:]
    change = change.mask(change.abs() < 1e-10, 0.0)
    gain, move = average(change.clip(lower=0), n), average(change.abs(), n)
    return (100 * gain / move).mask(move == 0, 50.0).reindex(close.index)


def cci(bars, n):
    typical = (bars.high + bars.low + bars.close) / 3
    deviation = typical.rolling(n).apply(lambda x: np.abs(x - x.mean()).mean(), raw=True)
    return ((typical - simple_mean(typical, n)) / (0.015 * deviation)).mask(deviation < 1e-10, 0.0)


def compute_rule(line, move, tie, oversold=-np.inf, overbought=np.inf):
    signal = np.sign(move).where(move.abs() > tie)
    signal = signal.mask(line < oversold - tie, 1.0).mask(line > overbought + tie, -1.0)
    return signal.ffill().where(line.notna())


def mask_first_bars(line, min_bar_count):
    return line.where(np.arange(len(line)) >= min_bar_count - 1)


def compute_indicators(bars):
    """Compute every registry indicator, from one stock's high, low, close and raw_close."""
    days, bars = bars.index, bars.dropna(subset="close")
    close, complete = bars.close, bars.dropna(subset=["high", "low"])
    k = smoothed_mean(stochastic(complete, 9), 3)
    d = smoothed_mean(k, 3)
    dif = smoothed_mean(close, 6.5) - smoothed_mean(close, 13.5)
    dea = smoothed_mean(dif, 5)
    lines = {
        "ma": simple_mean(close, 10),
        "k": mask_first_bars(k, 9),
        "d": mask_first_bars(d, 9),
        "j": mask_first_bars(3 * k - 2 * d, 9),
        "wr": mask_first_bars(100 - stochastic(complete, 10), 10),
        "macd": mask_first_bars(dif, 26),
        "macd_dea": mask_first_bars(dea, 26),
        "macd_bar": mask_first_bars(2 * (dif - dea), 26),
        "rsi": mask_first_bars(rsi(close, smoothed_mean, 14), 15),
        "cci": cci(complete, 14),
        "k_paper": mask_first_bars(stochastic(complete, 10), 10),
        "d_paper": simple_mean(stochastic(complete, 10), 10),
        "macd_paper": mask_first_bars(dea, 26),
        "rsi_paper": rsi(close, simple_mean, 14),
    }
    rules = {
        f"{name}_rule": compute_rule(lines[name], lines[name].diff(), 1e-7)
        for name in ("k", "d", "k_paper", "d_paper")
    }
    rules["wr_rule"] = compute_rule(lines["wr"], -lines["wr"].diff(), 1e-7)
    rules["ma_rule"] = compute_rule(lines["ma"], close - lines["ma"], 1e-9 * close.abs())
    for name in ("macd", "macd_paper"):
        rules[f"{name}_rule"] = compute_rule(lines[name], lines[name].diff(), 1e-9 * close.abs())
    for name, thresholds in {"rsi": (30, 70), "rsi_paper": (30, 70), "cci": (-100, 100)}.items():
        rules[f"{name}_rule"] = compute_rule(lines[name], lines[name].diff(), 1e-7, *thresholds)
    for name in ("ma", "macd", "macd_dea", "macd_bar", "macd_paper"):
        lines[name] = lines[name] * (bars.raw_close / close).fillna(1.0)
    return pd.DataFrame(lines | rules).reindex(days)
