"""The order-flow factors, from stored orders to stored values, on simulated days of realistic shape.

python benchmarks/orderflow.py                  # every row except the whole market's
python benchmarks/orderflow.py --whole-market   # 5,000 stocks, 130 million orders; 3 GB of disk
"""

import argparse
import datetime as dt
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
from harness import print_row, time_best_run, time_command
from threadpoolctl import threadpool_limits

import factorzoo as fz
from factorzoo.market import sessions
from factorzoo.testing import orders_frame, simulate_orders
from factorzoo.testing.order_flow import generate_stock_codes
from factorzoo_orderflow.autocorrelation import compute_autocorrelations
from factorzoo_orderflow.flow import OrderFlow
from factorzoo_orderflow.ragged import RaggedArray
from factorzoo_orderflow.samples import parse_sample
from factorzoo_orderflow.spectrum import compute_spectra

sys.path.append(str(Path(__file__).resolve().parents[1]))
from tests.plugins.orderflow import reference

COLUMNS = ("time", "side", "price", "qty")
DATES = [date for date in sessions().tolist() if date >= dt.date(2023, 1, 1)][:244]
TAG = "orderflow"
LAG_COUNT = 100
STOCKS_PER_FILE = 250
MAX_ORDER_COUNT = 370_000


def generate_order_counts(stock_count):
    """Return log-normal counts with a median of 21,000, a mean of 26,000, and one stock-day of 370,000."""
    rng = np.random.default_rng(stock_count)
    order_counts = rng.lognormal(np.log(21_000), 0.654, stock_count).clip(max=MAX_ORDER_COUNT)
    order_counts[stock_count // 2] = MAX_ORDER_COUNT
    return order_counts.astype(int)


def write_order_files(directory, order_counts_by_date):
    """Write simulated orders as Parquet files. Consecutive files with equal counts reuse one simulation."""
    frame, frame_key = None, None
    for date, order_counts in order_counts_by_date.items():
        assets = generate_stock_codes(len(order_counts))
        for start in range(0, len(order_counts), STOCKS_PER_FILE):
            stocks = slice(start, start + STOCKS_PER_FILE)
            key = (start, order_counts[stocks].tobytes())
            if key != frame_key:
                frame = orders_frame(simulate_orders(order_counts[stocks], seed=start, assets=assets[stocks]))
                frame_key = key
            frame.with_columns(date=pl.lit(date)).write_parquet(directory / f"{date}_{start}.parquet")


def open_workspace(root, order_counts_by_date):
    """Return the workspace at `root`. If it does not exist, create it by importing simulated files."""
    zoo = fz.Zoo(root)
    if not root.exists():
        with tempfile.TemporaryDirectory(dir=root.parent) as source_directory:
            write_order_files(Path(source_directory), order_counts_by_date)
            zoo.import_orders(source_directory)
    return zoo


def delete_stored_values(zoo, date=None):
    values_directory = zoo.workspace.root / "values"
    if date:
        (values_directory / f"{date}.parquet").unlink(missing_ok=True)
    else:
        shutil.rmtree(values_directory, ignore_errors=True)


def time_computation(zoo, names=(), date=None, jobs=None, repeat=3):
    """Return the seconds to compute and store `names` (default: all 63), on `date` or on every date."""
    names = names or zoo.catalogue.select((), TAG)

    def recompute_values():
        delete_stored_values(zoo, date)
        computation = zoo.engine(jobs=jobs).run(names)
        expected_day_count = 1 if date else len(zoo.engine().orders.get_day_digests())
        assert computation.computed_days == expected_day_count

    return time_best_run(recompute_values, repeat)


def time_command_line(zoo, date=None):
    """Return the seconds and the peak memory in GB of ``compute``, on `date` or on every date."""
    delete_stored_values(zoo, date)
    return time_command("-w", zoo.workspace.root, "compute", "--tag", TAG)


def select_sides(batches, sample):
    return [OrderFlow(batch, parse_sample(sample), "side", touch_depth=5).sequences for batch in batches]


def benchmark_one_day(zoo):
    partitions = zoo.engine().orders.get_partitions(DATES[-1])
    batches = [partition.read(COLUMNS) for partition in partitions]
    day_label = f"{sum(len(batch.side) for batch in batches) / 1e6:.1f} million orders"
    benchmark_acf(batches, day_label)

    stocks = [stock for batch in batches for stock in reference.split_stocks(batch)]
    peer_seconds = time_best_run(lambda: reference.compute_day_values(stocks), 1)
    peer = "plain NumPy/SciPy/pandas script, orders already in memory"
    print_row(f"All 63, {day_label}", time_computation(zoo), peer, peer_seconds)
    one_core_seconds = time_computation(zoo, jobs=1)
    print_row(f"All 63, {day_label}, one core", one_core_seconds, peer, peer_seconds)
    seconds, memory = time_command_line(zoo)
    print_row(
        f"All 63, {day_label}, from the command line, with start-up", seconds, peer, peer_seconds, memory
    )

    benchmark_spectra(batches, one_core_seconds)
    benchmark_lms_and_memo(zoo, partitions, batches, day_label)


def benchmark_acf(batches, day_label):
    batch_sides = select_sides(batches, "all")
    demeaned_sequences = [sides - sides.mean() for sequences in batch_sides for sides in sequences]
    seconds = time_best_run(
        lambda: [compute_autocorrelations(sequences, LAG_COUNT) for sequences in batch_sides], 7
    )
    peer_seconds = time_best_run(lambda: [reference.compute_acf(sequence) for sequence in demeaned_sequences])
    print_row(f"ACF of sides, {day_label}, one core", seconds, "100 NumPy dot products a stock", peer_seconds)


def benchmark_spectra(batches, all_factor_seconds):
    """Time the spectra of all orders and of small orders, and subtract them from `all_factor_seconds`."""
    batch_sides = select_sides(batches, "all") + select_sides(batches, "small")

    def compute_all_spectra():
        for sequences in batch_sides:
            compute_spectra(sequences)

    scipy_seconds = time_best_run(
        lambda: [reference.compute_spectrum(sides) for sequences in batch_sides for sides in sequences], 2
    )
    seconds = time_best_run(compute_all_spectra)
    print_row("The two exact-length spectra, one core", seconds, "scipy.fft.rfft", scipy_seconds)
    label, remaining_seconds = "All 63 less the two spectra, one core", all_factor_seconds - seconds
    print_row(label, remaining_seconds, "the two spectra by scipy.fft.rfft", scipy_seconds)
    print_row(label, remaining_seconds, "the two spectra by factorzoo", seconds)


def benchmark_lms_and_memo(zoo, partitions, batches, day_label):
    """Compare the engine with a lower bound: reading the columns and running only the ACF kernel."""

    def run_kernels(partition, last30_sides):
        batch = partition.read(("side", "time"))
        compute_autocorrelations(RaggedArray(batch.side, batch.offsets), LAG_COUNT)
        compute_autocorrelations(last30_sides, LAG_COUNT)

    last30_sides = select_sides(batches, "last30")
    with ThreadPoolExecutor(fz.cores()) as executor:
        kernel_seconds = time_best_run(lambda: list(executor.map(run_kernels, partitions, last30_sides)), 9)
    seconds = time_computation(zoo, ["lms", "memo"], repeat=9)
    print_row(
        f"lms and memo, {day_label}",
        seconds,
        "reading their columns, and the bare ACF kernel",
        kernel_seconds,
    )


def benchmark_day_scaling(three_day_zoo, thirty_day_zoo):
    three_day_seconds = time_computation(three_day_zoo)
    thirty_day_seconds = time_computation(thirty_day_zoo, repeat=1)
    _, memory = time_command_line(three_day_zoo)
    print_row("All 63, 3 days of 2 million orders", three_day_seconds, memory=memory)
    _, memory = time_command_line(thirty_day_zoo)
    label = "All 63, 30 days of 2 million orders"
    print_row(label, thirty_day_seconds, "ten times the 3 days", 10 * three_day_seconds, memory)


def benchmark_new_day(year_zoo, day_zoo):
    year_zoo.engine().run(year_zoo.catalogue.select((), TAG))  # stores the year's values
    label, peer = "All 63, one new day on a stored year", "that day in an empty workspace"
    print_row(label, time_computation(year_zoo, date=DATES[-1]), peer, time_computation(day_zoo))
    seconds, memory = time_command_line(year_zoo, DATES[-1])
    peer_seconds, _ = time_command_line(day_zoo)
    print_row(f"{label}, from the command line", seconds, peer, peer_seconds, memory)


def benchmark_whole_market(zoo):
    day_label = f"5,000 stocks and {generate_order_counts(5000).sum() / 1e6:.0f} million orders"
    seconds, memory = time_command_line(zoo)
    print_row(f"All 63, {day_label}, from the command line", seconds, memory=memory)
    print_row(f"lms and memo, {day_label}", time_computation(zoo, ["lms", "memo"]))


def plan_workspaces(whole_market):
    """Return each workspace's order counts by date, keyed by its directory name."""
    if whole_market:
        return {"market": {DATES[-1]: generate_order_counts(5000)}}
    last_day = {DATES[-1]: generate_order_counts(240)}
    return {
        "day": last_day,
        "few": dict.fromkeys(DATES[:3], generate_order_counts(66)),
        "many": dict.fromkeys(DATES[:30], generate_order_counts(66)),
        # The earlier days are small, since a stored day costs the same whatever its order count.
        "year": dict.fromkeys(DATES, np.full(240, 210)) | last_day,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--whole-market", action="store_true")
    parser.add_argument(
        "--input-directory", type=Path, help="a directory that keeps the workspaces for the next run"
    )
    parser.add_argument(
        "--prepare", action="store_true", help="only create the workspaces and compile kernels"
    )
    options = parser.parse_args()
    threadpool_limits(1)  # the peers' dot products are so short that BLAS threads slow them down
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = options.input_directory or Path(temporary_directory)
        directory.mkdir(parents=True, exist_ok=True)
        zoos = {
            name: open_workspace(directory / name, order_counts_by_date)
            for name, order_counts_by_date in plan_workspaces(options.whole_market).items()
        }
        warmup_zoo = open_workspace(directory / "warm", {DATES[0]: generate_order_counts(3)})
        time_computation(warmup_zoo, repeat=1)  # compiles the kernels
        if options.prepare:
            return
        if options.whole_market:
            benchmark_whole_market(zoos["market"])
        else:
            benchmark_one_day(zoos["day"])
            benchmark_day_scaling(zoos["few"], zoos["many"])
            benchmark_new_day(zoos["year"], zoos["day"])


if __name__ == "__main__":
    main()
