"""The seven indicators and seven rules, against a per-stock loop of TA-Lib with NumPy rules.

The rows from end to end are for one stock and for 1,000; with `--huge`, for the whole market of 5,000.
"""

import inspect
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import talib
from harness import HEADER, print_row, time_best_run, time_command, time_process

import factorzoo as fz
from factorzoo.market import ArrayData, sessions
from factorzoo.testing import simulate

DAY_COUNT = 2500
PEER = "TA-Lib per stock, NumPy rules"


def simulate_market_with_gaps(stocks, days):
    """Return random walks with listings, delistings and suspensions: about four cells in five are bars."""
    rng = np.random.default_rng(0)
    rows = np.arange(days)[:, None]
    listing_rows = np.where(rng.random(stocks) < 0.4, rng.integers(0, days * 3 // 4, stocks), 0)
    delisting_rows = np.where(rng.random(stocks) < 0.05, rng.integers(days * 4 // 5, days, stocks), days)
    traded = (rows >= listing_rows) & (rows < delisting_rows)
    for day, stock in np.argwhere(rng.random((days, stocks)) < 0.003):
        traded[day : day + rng.geometric(1 / 8), stock] = False
    close = np.where(traded, np.round(50 * np.exp(rng.normal(0, 0.02, traded.shape).cumsum(0)), 2), np.nan)
    high, low = (np.round(close * (1 + sign * rng.random(close.shape) / 50), 2) for sign in (1, -1))
    arrays = {"close": close, "high": high, "low": low, "raw_close": close / 2}
    return fz.Market(ArrayData(sessions()[-days:], [f"{600000 + n}.SH" for n in range(stocks)], arrays))


def compute_peer_columns(high, low, close):
    """Return one stock's fourteen columns. The rules leave out ties, which is to the peer's advantage."""
    ma = talib.SMA(close, 10)
    k, d = talib.STOCH(high, low, close, 9, 5, talib.MA_Type.EMA, 5, talib.MA_Type.EMA)
    wr = -talib.WILLR(high, low, close, 10)
    macd = talib.EMA(close, 12) - talib.EMA(close, 26)
    rsi, cci = talib.RSI(close, 14), talib.CCI(high, low, close, 14)

    def is_rising(line):
        result = np.zeros(len(line), bool)
        np.greater(line[1:], line[:-1], out=result[1:])
        return result

    buys = [close > ma, is_rising(k), is_rising(d), ~is_rising(wr), is_rising(macd)]
    buys += [(rsi < 30) | (is_rising(rsi) & (rsi <= 70)), (cci < -100) | (is_rising(cci) & (cci <= 100))]
    return [ma, k, d, wr, macd, rsi, cci, *(buy * 2.0 - 1 for buy in buys)]


def compute_peer_panels(high, low, close):
    """Return date x asset results from arrays that hold each stock's days side by side, as suits the loop."""
    results = [np.full(close.shape, np.nan) for _ in range(14)]
    for stock, closes in enumerate(close):
        traded = ~np.isnan(closes)
        columns = compute_peer_columns(high[stock][traded], low[stock][traded], closes[traded])
        for result, values in zip(results, columns, strict=True):
            result[stock][traded] = values
    return [result.T for result in results]


def compute_peer_frame(bars):
    """Adjust a long table of raw bars, and return a long table of results."""
    prices = bars[["high", "low", "close", "prev_close"]].to_numpy().T
    results = np.empty((14, len(bars)))
    for rows in bars.groupby("asset", sort=False).indices.values():
        high, low, close, previous = prices[:, rows]
        factor = np.cumprod(close / previous) / close
        results[:, rows] = compute_peer_columns(high * factor, low * factor, close * factor)
    return pd.DataFrame(results.T, pd.MultiIndex.from_frame(bars[["date", "asset"]])).rename(columns=str)


def reshape_only(bars):
    """Do the minimum for any frame: four fields onto date x asset axes and 14 results back, unchecked."""
    (days, dates), (stocks, assets) = (bars[name].factorize() for name in ("date", "asset"))
    cells, tables = days * len(assets) + stocks, []
    for name in ("high", "low", "close", "prev_close"):
        tables.append(np.full(len(dates) * len(assets), np.nan))
        tables[-1][cells] = bars[name].to_numpy()
    has_bar = ~np.isnan(tables[2])
    return [tables[n % 4][has_bar] for n in range(14)]


def benchmark_arrays(stocks, days):
    market, catalogue = simulate_market_with_gaps(stocks, days), fz.Zoo().catalogue
    names, bars = catalogue.select((), "technical"), int(market.traded.sum())
    by_stock = [np.ascontiguousarray(market.field(name).T) for name in ("high", "low", "close")]
    peer_seconds = time_best_run(lambda: compute_peer_panels(*by_stock))

    def time_indicators(label):
        seconds = time_best_run(lambda: list(fz.Engine(catalogue, lambda: market).arrays(names)), 5)
        job = f"14 indicators and rules, {stocks:,} x {days:,} in memory, {label}"
        print_row(f"{job} ({seconds / bars * 1e9:.0f} ns a bar)", seconds, PEER, peer_seconds)
        return seconds

    seconds = time_indicators(f"{fz.cores()} cores")
    packed = [[prices[stock][traded] for prices in by_stock] for stock, traded in enumerate(market.traded.T)]
    bare_peer_seconds = time_best_run(lambda: [compute_peer_columns(*stock) for stock in packed])
    print_row(
        f"14 indicators and rules, {stocks:,} x {days:,} in memory, all cores",
        seconds,
        "the same loop, given gapless bars and leaving its results off the calendar",
        bare_peer_seconds,
    )
    if hasattr(os, "sched_setaffinity"):
        allowed = os.sched_getaffinity(0)
        os.sched_setaffinity(0, {min(allowed)})
        time_indicators("one core")
        os.sched_setaffinity(0, allowed)


def compute_peer_styles(close):
    last = close.ffill()
    returns = close / last.shift() - 1
    index = returns.mean(axis=1)
    return [
        close / last.shift(20) - 1,
        last.shift(20) / last.shift(240) - 1,
        returns.rolling(20, 10).std(ddof=0),
        returns.rolling(120, 60).cov(index).div(index.rolling(120, 60).var(), axis=0),
    ]


def benchmark_styles(stocks, days):
    data, catalogue = simulate_market_with_gaps(stocks, days).data, fz.Zoo().catalogue
    names = ["reversal", "momentum", "volatility", "beta"]
    seconds = time_best_run(lambda: list(fz.Engine(catalogue, lambda: fz.Market(data)).arrays(names)), 2)
    peer_seconds = time_best_run(lambda: compute_peer_styles(pd.DataFrame(data.read("close"))), 2)
    print_row(f"{', '.join(names)}, {stocks:,} x {days:,} in memory", seconds, "pandas", peer_seconds)


def write_inputs(directory, stocks):
    """Write the same raw bars as a Parquet file and as a workspace."""
    bars = simulate(stocks, DAY_COUNT, start="2014-01-02").bars()
    bars = bars[["date", "asset", "open", "high", "low", "close", "prev_close", "volume"]]
    bars.to_parquet(Path(directory, "bars.parquet"))
    fz.Zoo(Path(directory, "zoo")).import_bars(bars)


def build_peer_script(directory):
    """Return the peer as a separate script, which does not pay for importing factorzoo."""
    bars, results = (str(directory / name) for name in ("bars.parquet", "peer.parquet"))
    job = f"compute_peer_frame(pd.read_parquet({bars!r})).to_parquet({results!r})"
    return "\n".join(
        [
            "import numpy as np, pandas as pd, talib",
            *map(inspect.getsource, (compute_peer_columns, compute_peer_frame)),
            job,
        ]
    )


def benchmark_command(directory, stocks):
    arguments = (
        "-w",
        directory / "zoo",
        "compute",
        "--tag",
        "technical",
        "-o",
        directory / "factorzoo.parquet",
    )
    seconds, memory = min(time_command(*arguments) for _ in range(3))
    peer_seconds, _ = min(time_process("-c", build_peer_script(directory)) for _ in range(3))
    print_row(
        f"factorzoo compute to Parquet, {stocks:,} x {DAY_COUNT:,}",
        seconds,
        f"a script: pandas, {PEER}",
        peer_seconds,
        memory,
    )


def benchmark_frame(directory, stocks):
    bars, repeat = pd.read_parquet(directory / "bars.parquet"), 4 if stocks > 100 else 20
    seconds = time_best_run(lambda: fz.compute(tag="technical", bars=bars), repeat)
    peer_seconds = time_best_run(lambda: compute_peer_frame(bars), repeat)
    print_row(f"fz.compute(bars=frame), {stocks:,} x {DAY_COUNT:,}", seconds, f"pandas, {PEER}", peer_seconds)
    print_row(
        f"fz.compute(bars=frame), {stocks:,} x {DAY_COUNT:,}",
        seconds,
        "NumPy, only reshaping",
        time_best_run(lambda: reshape_only(bars), repeat),
    )


def main(sizes):
    print(HEADER)
    with tempfile.TemporaryDirectory() as temporary_directory:
        for stocks in sizes:
            (directory := Path(temporary_directory, str(stocks))).mkdir()
            write_inputs(directory, stocks)
            benchmark_frame(directory, stocks)  # its first run compiles the kernels
            benchmark_command(directory, stocks)
    benchmark_arrays(5000, DAY_COUNT)
    benchmark_styles(5000, DAY_COUNT)


if __name__ == "__main__":
    main([1, 5000 if "--huge" in sys.argv else 1000])
