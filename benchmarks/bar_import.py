"""The bar import, compared with pandas only reading the same simulated files.

python benchmarks/bar_import.py [--days N] [--daily-imports N]
"""

import argparse
import itertools
import tempfile
from pathlib import Path

import pandas as pd
import polars as pl
from harness import HEADER, print_row, time_best_run, time_command, time_process

import factorzoo as fz
from factorzoo.testing import simulate

STOCK_COUNT = 5000
SHORT_DAY_COUNT = 250
PANDAS_SCRIPT = """
import pathlib, sys
import pandas as pd
frames = [pd.read_csv(path) for path in pathlib.Path(sys.argv[1]).iterdir()]
"""


def to_baostock(bars):
    return bars.select(
        pl.col("date").cast(pl.Date),
        pl.col("asset").str.replace(r"(\d+)\.(\w+)", "$2.$1").str.to_lowercase().alias("code"),
        "open", "high", "low", "close",
        preclose="prev_close", volume="volume", amount="amount", adjustflag=3,
        turn=(100 * pl.col("turnover")).round(6), tradestatus=1,
        pctChg=(100 * (pl.col("close") / pl.col("prev_close") - 1)).round(6), isST="is_st",
    )  # fmt: skip


def write_stock_files(bars, day_count, output_directory):
    """Write one Baostock CSV file per stock, with the first `day_count` days of `bars`."""
    output_directory.mkdir()
    last_date = bars["date"].unique().sort()[day_count - 1]
    rows = to_baostock(bars.filter(pl.col("date") <= last_date))
    for (code,), stock_rows in rows.partition_by("code", as_dict=True).items():
        stock_rows.write_csv(output_directory / f"{code}.csv")


def benchmark_python_import(label, input_directory, workspace_paths):
    seconds = time_best_run(lambda: fz.Zoo(next(workspace_paths)).import_bars(input_directory))
    peer_seconds = time_best_run(lambda: [pd.read_csv(path) for path in input_directory.iterdir()])
    print_row(label, seconds, "pandas.read_csv loop", peer_seconds)


def benchmark_command_import(label, input_directory, workspaces):
    seconds, memory = min(time_command("-w", path, "import", "bars", input_directory) for path in workspaces)
    peer_seconds, _ = min(time_process("-c", PANDAS_SCRIPT, input_directory) for _ in workspaces)
    print_row(f"{label}, as a command", seconds, "pandas.read_csv loop, as a script", peer_seconds, memory)


def benchmark_price_loading(label, workspace):
    print_row(label, time_best_run(lambda: fz.Zoo(workspace).engine().market.field("close")))


def benchmark_frame_input(frame):
    prices = frame[["date", "asset", "close", "prev_close"]]
    print_row(
        f"`fz.compute` of `reversal` from a frame of {len(frame):,} bars",
        time_best_run(lambda: fz.compute("reversal", bars=prices), 2),
        "pandas, only pivoting the close",
        time_best_run(lambda: prices.pivot(index="date", columns="asset", values="close"), 2),
    )


def benchmark_daily_imports(bars, import_count, workspace):
    zoo = fz.Zoo(workspace)
    for daily_bars in bars.partition_by("date")[:import_count]:
        zoo.import_bars(daily_bars)
    benchmark_price_loading(f"Load adjusted closes after {import_count:,} daily imports", workspace)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=1000)
    parser.add_argument("--daily-imports", type=int, default=0, help="also load after this many imports")
    arguments = parser.parse_args()
    print(HEADER)
    frame = simulate(STOCK_COUNT, arguments.days, start="2015-01-05").bars()
    frame = frame.drop(columns=["total_cap", "float_cap", "industry"])
    bars = pl.from_pandas(frame)
    with tempfile.TemporaryDirectory() as temporary_directory:
        root = Path(temporary_directory)
        workspace_paths = (root / f"zoo{index}" for index in itertools.count())
        for day_count in sorted({min(SHORT_DAY_COUNT, arguments.days), arguments.days}):
            input_directory = root / f"files{day_count}"
            label = f"Import {STOCK_COUNT:,} per-stock files of {day_count:,} days"
            write_stock_files(bars, day_count, input_directory)
            benchmark_python_import(label, input_directory, workspace_paths)
        workspaces = list(itertools.islice(workspace_paths, 3))
        benchmark_command_import(label, input_directory, workspaces)
        benchmark_price_loading(f"Load adjusted closes of {len(frame):,} bars", workspaces[0])
        benchmark_frame_input(frame)
        if arguments.daily_imports:
            benchmark_daily_imports(bars, arguments.daily_imports, next(workspace_paths))


if __name__ == "__main__":
    main()
