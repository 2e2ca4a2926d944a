"""The order import, compared with Polars only parsing the same columns of simulated vendor files.

``--whole-market`` imports one 13 GB day instead: 5,000 stocks and 110 million interleaved orders.
``--wind`` imports a larger Wind archive instead: 300 stocks with 21,000 orders each.
``--input-directory DIR`` retains the generated files for the next run. ``--prepare`` only generates them.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import py7zr
from harness import print_row, time_best_run, time_command, time_process

import factorzoo as fz
from factorzoo.files import expand_sources
from factorzoo.store.orders.order_store import OrderStore
from factorzoo.testing import simulate_orders

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))
from tests.plugins.readers import order_vendors as vendors


class WindSize(NamedTuple):
    stock_count: int
    orders_per_stock: int

    @property
    def directory_name(self):
        return f"{self.stock_count}x{self.orders_per_stock}"


WIND_SIZES = [WindSize(300, 3_000), WindSize(50, 21_000)]
LARGE_WIND_SIZE = WindSize(300, 21_000)
WIND_COLUMN_INDICES = {"逐笔委托": [0, 2, 3, 5, 6, 7, 8, 9], "逐笔成交": [0, 2, 3, 5, 8, 9, 10, 11]}
SHANGHAI = [f"{code}.SH" for code in (*range(600000, 602000), *range(603000, 603200))]
SHENZHEN = [f"{code:06}.SZ" for code in (*range(1, 1401), *range(300001, 301401))]
PEER = "Polars, parsing only"

# The columns that the peer parses, by file.
SCHEMAS = {
    "plain.csv": pl.Schema({"date": str, "asset": str, "time": str, "side": str, "price": float, "qty": int}),
    "mdl_6_33_0.csv": pl.Schema(
        {"ApplSeqNum": int, "SecurityID": int, "Price": float, "OrderQty": int, "Side": int,
         "TransactTime": str, "OrdType": int}
    ),
    "mdl_4_19_0.csv": pl.Schema(
        {"SecurityID": int, "OrderTime": str, "OrderType": str, "OrderNO": int, "OrderPrice": float,
         "Balance": int, "OrderBSFlag": str}
    ),
    "Transaction.csv": pl.Schema(
        {"SecurityID": int, "TradTime": str, "TradPrice": float, "TradVolume": int, "TradeBuyNo": int,
         "TradeSellNo": int}
    ),
}  # fmt: skip
SHENZHEN_FILES = ["mdl_6_33_0.csv"]
SHANGHAI_FILES = ["mdl_4_19_0.csv", "Transaction.csv"]
CSV_JOBS = {
    "plain CSV": ["plain.csv"],
    "Datayes Shenzhen CSV": SHENZHEN_FILES,
    "Datayes Shanghai CSV, restored": SHANGHAI_FILES,
}


def simulate_messages(assets, order_count):
    """Return the orders and trades that the exchanges would publish for about `order_count` orders."""
    rng = np.random.default_rng(0)
    weights = rng.lognormal(0, 0.8, len(assets))
    prices = rng.uniform(3, 80, len(assets))
    batch = simulate_orders(weights / weights.sum() * order_count + 5, assets=assets, price=prices)
    return vendors.publish_orders(batch)


def move_to_interval(messages, index, interval_count):
    """Compress a day's `messages` into one of `interval_count` intervals, with distinct order numbers."""
    interval_start = 34_200_000 + index * (19_760_000 // interval_count)  # divides 09:30:00 to 14:59:20
    elapsed = pl.col("time") - 33_300_000  # since 09:15:00
    time = interval_start + elapsed // (11 * interval_count) * 10  # multiples of 10 ms that fit the interval
    return messages.with_columns(time.alias("time"), pl.col("^(number|buy|sell)$") + index * 10_000_000)


def repeat_messages(messages, count):
    return pl.concat(move_to_interval(messages, index, count) for index in range(count))


def write_wind_files(input_directory, size):
    """Write each stock's orders, trades and quotes to a directory, and to a solid 7z archive."""
    assets = SHENZHEN[: size.stock_count * 3 // 5] + SHANGHAI[: size.stock_count * 2 // 5]
    directory = input_directory / size.directory_name
    for name, data in vendors.to_wind(*simulate_messages(assets, size.stock_count * size.orders_per_stock)):
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(data)
    filters = [{"id": py7zr.FILTER_LZMA2, "preset": 0}]
    with py7zr.SevenZipFile(directory.with_suffix(".7z"), "w", filters=filters) as archive:
        archive.writeall(directory, "20240102")


def write_default_files(input_directory):
    with ThreadPoolExecutor(1) as executor:
        futures = [executor.submit(write_wind_files, input_directory, size) for size in WIND_SIZES]
        orders, _ = simulate_messages(SHENZHEN, 2_000_000)
        orders = repeat_messages(orders, 4)
        vendors.to_plain(orders).write_csv(input_directory / "plain.csv")
        vendors.to_datayes_szse(orders).write_csv(input_directory / "mdl_6_33_0.csv")
        orders, trades = simulate_messages(SHANGHAI, 1_000_000)
        tables = vendors.to_datayes_sse(repeat_messages(orders, 3), repeat_messages(trades, 3))
        for name, table in zip(SHANGHAI_FILES, tables, strict=True):
            table.write_csv(input_directory / name)
        for future in futures:
            future.result()


def write_whole_market_files(input_directory, interval_count=26):
    """Write a market of 4.2 million orders, repeated in each of `interval_count` intervals of the day."""
    all_orders, all_trades = simulate_messages(SHENZHEN + SHANGHAI, 4_200_000)
    shanghai_trades = all_trades.filter("shanghai")
    for index in range(interval_count):
        orders = move_to_interval(all_orders, index, interval_count)
        trades = move_to_interval(shanghai_trades, index, interval_count)
        tables = [vendors.to_datayes_szse(orders.filter(~pl.col("shanghai")))]
        tables += vendors.to_datayes_sse(orders.filter("shanghai"), trades)
        for name, table in zip(SHENZHEN_FILES + SHANGHAI_FILES, tables, strict=True):
            with (input_directory / name).open("ab") as stream:
                table.write_csv(stream, include_header=index == 0)


def parse_csv_files(paths):
    for path in paths:
        pl.read_csv(path, columns=list(SCHEMAS[path.name]), schema_overrides=SCHEMAS[path.name])


def parse_wind_files(directory):
    for name, indices in WIND_COLUMN_INDICES.items():
        bodies = [path.read_bytes().partition(b"\n")[2] for path in directory.rglob(f"{name}.csv")]
        pl.read_csv(b"".join(bodies), has_header=False, columns=indices, infer_schema_length=0)


def extract_and_parse_wind_files(archive_path, output_directory):
    with py7zr.SevenZipFile(archive_path) as archive:
        archive.extractall(output_directory)
    parse_wind_files(output_directory)
    shutil.rmtree(output_directory)


def time_import(zoo, paths, repeat=5):
    """Return the shortest of `repeat` imports into an empty workspace, in seconds."""
    durations = []
    for _ in range(repeat):
        shutil.rmtree(zoo.workspace.root, ignore_errors=True)
        durations.append(time_best_run(lambda: zoo.import_orders(paths), 1))
    return min(durations)


def report_stored_size(zoo):
    """Print the bytes per order of the one stored day. Return its partitions and its order count."""
    store = OrderStore(zoo.workspace, zoo.workspace.read_manifest())
    (date,) = store.get_day_digests()
    order_count = sum(store.count_orders(date).values())
    size = sum(Path(path).stat().st_size for path in store.get_paths(date))
    print(
        f"| Size of {order_count:,} stored orders | {size / order_count:.1f} bytes each | | | | |", flush=True
    )
    return store.get_partitions(date), order_count


def benchmark_wind(input_directory, work_directory, size):
    zoo = fz.Zoo(work_directory / "zoo")
    directory = input_directory / size.directory_name
    archive_path = directory.with_suffix(".7z")
    label = f"Import {3 * size.stock_count:,} Wind files, {size.orders_per_stock:,} orders a stock"
    print_row(
        label, time_import(zoo, directory, 2), PEER, time_best_run(partial(parse_wind_files, directory), 2)
    )
    seconds = time_import(zoo, archive_path, 3)
    peer_seconds = time_best_run(
        partial(extract_and_parse_wind_files, archive_path, work_directory / "extracted")
    )
    print_row("Import them from a solid 7z", seconds, "py7zr, then Polars parsing only", peer_seconds)
    decompression_seconds = time_best_run(lambda: sum(1 for _ in expand_sources(archive_path)))
    print_row("The same import", seconds, "Decompressing only", decompression_seconds)


def benchmark_default(input_directory, work_directory):
    zoo = fz.Zoo(work_directory / "zoo")
    for job, names in CSV_JOBS.items():
        paths = [input_directory / name for name in names]
        label = f"Import {sum(path.stat().st_size for path in paths) / 1e6:,.0f} MB of {job}"
        peer_seconds = time_best_run(partial(parse_csv_files, paths), 5)
        print_row(label, time_import(zoo, paths), PEER, peer_seconds)
    partitions, order_count = report_stored_size(zoo)
    seconds = time_best_run(lambda: [partition.read(["side", "time"]) for partition in partitions])
    print_row(f"Read side and time of {order_count:,} orders, one core", seconds)
    shanghai_paths = [input_directory / name for name in SHANGHAI_FILES]
    seconds, memory = time_command("-w", work_directory / "command", "import", "orders", *shanghai_paths)
    print_row("The Shanghai import from the command line", seconds, memory=memory)
    for size in WIND_SIZES:
        benchmark_wind(input_directory, work_directory, size)


def benchmark_whole_market(input_directory, work_directory):
    seconds, memory = time_command("-w", work_directory / "zoo", "import", "orders", input_directory)
    script = "import polars as pl\nfrom polars import Float64, Int64, String\n" + "".join(
        f"for _ in pl.scan_csv({str(input_directory / name)!r}, schema_overrides={dict(SCHEMAS[name])})"
        f".select({list(SCHEMAS[name])}).collect_batches(): pass\n"
        for name in SHENZHEN_FILES + SHANGHAI_FILES
    )
    size = sum(path.stat().st_size for path in input_directory.iterdir())
    label = f"Import a whole-market day of {size / 1e9:.1f} GB, from the command line"
    print_row(label, seconds, PEER, time_process("-c", script)[0], memory)
    report_stored_size(fz.Zoo(work_directory / "zoo"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--whole-market", action="store_true")
    parser.add_argument("--wind", action="store_true")
    parser.add_argument("--prepare", action="store_true")
    parser.add_argument("--input-directory", type=Path)
    arguments = parser.parse_args()
    if arguments.whole_market:
        name, write_files, run_benchmark = "whole-market", write_whole_market_files, benchmark_whole_market
    elif arguments.wind:
        name = "wind"
        write_files = partial(write_wind_files, size=LARGE_WIND_SIZE)
        run_benchmark = partial(benchmark_wind, size=LARGE_WIND_SIZE)
    else:
        name, write_files, run_benchmark = "default", write_default_files, benchmark_default
    with tempfile.TemporaryDirectory() as temporary_directory:
        root = arguments.input_directory or Path(temporary_directory)
        input_directory = root / name / "20240102"
        if arguments.prepare:
            input_directory.mkdir(parents=True)
            write_files(input_directory)
            return
        if not input_directory.exists():  # in a subprocess, so that it does not add to the peak memory
            subprocess.run([sys.executable, *sys.argv, "--prepare", "--input-directory", root], check=True)
        run_benchmark(input_directory, Path(temporary_directory))


if __name__ == "__main__":
    main()
