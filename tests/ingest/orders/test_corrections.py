"""Joining fragments, corrections, removal, and atomic commits of order imports."""

import datetime as dt
import errno
import itertools
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl
import pytest

import factorzoo as fz
from factorzoo.store.orders import order_files
from factorzoo.testing import orders_frame
from tests.ingest.helpers import read_workspace_files
from tests.ingest.orders.helpers import (
    DAY,
    SHANGHAI,
    SHENZHEN,
    open_order_store,
    read_stored_orders,
    simulate_batch,
    to_order_rows,
    write_csv,
)
from tests.plugins.readers import order_vendors as vendors

EXPECTED_BATCH = simulate_batch(SHENZHEN + SHANGHAI, 300)
FRAME = orders_frame(EXPECTED_BATCH)
IS_MORNING = pl.col("time") < dt.time(12)


def assert_stored_orders(zoo, expected):
    """Assert `expected` for a read of all columns, a read of one column, and the footers' counts."""
    assert read_stored_orders(zoo) == expected
    store = open_order_store(zoo)
    assert store.count_orders(DAY) == {asset: len(rows) for asset, rows in expected.items()}
    for partition in store.get_partitions(DAY):
        batch = pickle.loads(pickle.dumps(partition)).read(["qty"])
        assert list(batch.columns) == ["qty"]
        assert batch.qty.flags.c_contiguous
        assert all(orders.qty.tolist() == [row[3] for row in expected[orders.asset]] for orders in batch)


def test_sessions_and_exchanges_join_in_any_order(tmp_path):
    shanghai = pl.col("asset").is_in(SHANGHAI)
    fragments = [
        FRAME.filter(IS_MORNING & shanghai),
        FRAME.filter(~IS_MORNING),
        FRAME.filter(IS_MORNING & ~shanghai),
    ]
    for number, permutation in enumerate(itertools.permutations(fragments)):
        separate_zoo, combined_zoo = (
            fz.Zoo(tmp_path / f"separate_zoo{number}"),
            fz.Zoo(tmp_path / f"combined_zoo{number}"),
        )
        for fragment in permutation:
            separate_zoo.import_orders(fragment)
        combined_zoo.import_orders(permutation)
        assert_stored_orders(separate_zoo, to_order_rows(EXPECTED_BATCH))
        assert_stored_orders(combined_zoo, to_order_rows(EXPECTED_BATCH))


@pytest.mark.parametrize("seed", range(6))
def test_fragments_join_when_split_within_a_tick(tmp_path, seed):
    rng = np.random.default_rng(seed)
    frame = FRAME.head(300).with_columns(
        pl.col("time").gather(pl.int_range(300) // 3 * 3), qty=pl.int_range(1, 301)
    )
    boundaries = [0, *(rng.choice(np.arange(1, 14), 4, replace=False).astype(int) * 20).tolist(), 300]
    fragments = [frame[start:stop] for start, stop in itertools.pairwise(sorted(boundaries))]
    fragments = [fragments[index] for index in rng.permutation(5)]
    separate_zoo, combined_zoo = fz.Zoo(tmp_path / "separate_zoo"), fz.Zoo(tmp_path / "combined_zoo")
    for fragment in fragments:
        separate_zoo.import_orders(fragment)
    combined_zoo.import_orders(fragments)
    for zoo in (separate_zoo, combined_zoo):
        assert [row[3] for row in read_stored_orders(zoo)["000001.SZ"]] == list(range(1, 301))
        assert zoo.import_orders(fragments[0]).number is None


def test_overlapping_fragments_join_when_equal(tmp_path):
    fragments = [
        FRAME.filter(pl.col("time") < dt.time(10, 40)),
        FRAME.filter(pl.col("time") > dt.time(10, 20)),
    ]
    separate_zoo, combined_zoo = fz.Zoo(tmp_path / "separate_zoo"), fz.Zoo(tmp_path / "combined_zoo")
    for fragment in fragments:
        separate_zoo.import_orders(fragment)
    assert combined_zoo.import_orders(fragments).account.skipped["duplicates"] > 0
    assert_stored_orders(separate_zoo, to_order_rows(EXPECTED_BATCH))
    assert_stored_orders(combined_zoo, to_order_rows(EXPECTED_BATCH))


def test_reimport_changes_nothing(zoo, tmp_path):
    zoo.import_orders(FRAME)
    before = read_workspace_files(zoo)
    for repeated_input in (
        FRAME,
        write_csv(tmp_path / "a.csv", FRAME),
        FRAME.filter(IS_MORNING),
        FRAME.filter(asset="600000.SH"),
    ):
        report = zoo.import_orders(repeated_input)
        assert report.number is None
        assert "unchanged" in str(report)
        assert read_workspace_files(zoo) == before


def test_correction_replaces_covered_hours_until_removed(zoo):
    zoo.import_orders(FRAME)
    digest, expected = open_order_store(zoo).get_day_digests()[DAY], to_order_rows(EXPECTED_BATCH)
    morning = FRAME.filter(IS_MORNING, asset="600000.SH")
    report = zoo.import_orders(morning[1:-1].with_columns(pl.col("qty") + 1))
    assert "replaced the stored orders of 600000.SH (374 orders, now 372)" in str(report)
    original_rows = expected["600000.SH"]
    corrected = [(*row[:3], row[3] + 1) for row in original_rows[1 : morning.height - 1]] + original_rows[
        morning.height :
    ]
    assert_stored_orders(zoo, expected | {"600000.SH": corrected})
    assert open_order_store(zoo).get_day_digests()[DAY] != digest
    zoo.remove(report.number)
    assert_stored_orders(zoo, expected)
    assert open_order_store(zoo).get_day_digests()[DAY] == digest


def test_corrected_file_stays_complete_after_original_is_removed(zoo):
    later = FRAME.with_columns(date=dt.date(2024, 1, 3))
    zoo.import_orders(pl.concat([FRAME, later.with_columns(pl.col("price") + 1)]))
    assert "(prices changed)" in str(zoo.import_orders(pl.concat([FRAME, later])))
    zoo.remove(1)
    assert (
        read_stored_orders(zoo)
        == read_stored_orders(zoo, dt.date(2024, 1, 3))
        == to_order_rows(EXPECTED_BATCH)
    )


def test_original_replaces_correction_when_reimported(zoo):
    for frame in (FRAME, FRAME.with_columns(qty=100), FRAME):
        assert zoo.import_orders(frame).number
    assert_stored_orders(zoo, to_order_rows(EXPECTED_BATCH))


def test_corrupt_file_is_detected_and_repaired_by_reimport(zoo):
    zoo.import_orders(FRAME)
    (path,) = (zoo.workspace.root / "orders").iterdir()
    original_bytes, detected_count = path.read_bytes(), 0
    byte_offsets = np.random.default_rng(0).integers(0, len(original_bytes), 150).tolist()
    for offset in byte_offsets:
        path.write_bytes(
            original_bytes[:offset] + bytes([original_bytes[offset] ^ 4]) + original_bytes[offset + 1 :]
        )
        order_files._read_footer.cache_clear()
        try:
            assert read_stored_orders(zoo) == to_order_rows(EXPECTED_BATCH)
        except fz.FactorzooError as error:
            assert "2024-01-02 are corrupt" in str(error)
            detected_count += 1
    assert detected_count > 120
    for corrupt_file in (lambda: path.write_bytes(original_bytes[:-9]), path.unlink):
        corrupt_file()
        with pytest.raises(fz.FactorzooError, match="Import that day's files again"):
            read_stored_orders(zoo)
        assert "Repaired" in str(zoo.import_orders(FRAME))
        assert_stored_orders(zoo, to_order_rows(EXPECTED_BATCH))


def test_stored_order_takes_under_eight_bytes(zoo):
    zoo.import_orders(orders_frame(simulate_batch(SHENZHEN + SHANGHAI, 5000)))
    (path,) = (zoo.workspace.root / "orders").iterdir()
    assert path.stat().st_size < 8 * sum(open_order_store(zoo).count_orders(DAY).values())


def test_import_is_unchanged_when_rows_spill_to_disk(zoo, tmp_path, monkeypatch):
    monkeypatch.setattr("factorzoo.ingest.spill_buffer.MAX_MEMORY_BYTES", 20_000)
    monkeypatch.setattr("factorzoo.ingest.spill_buffer.MAX_SPILL_FILE_BYTES", 50_000)
    monkeypatch.setattr("factorzoo.ingest.orders.order_assembly.PARTITION_ORDER_COUNT", 1000)
    monkeypatch.setattr("factorzoo_readers.order_rows.BLOCK_BYTES", 30_000)
    days = [
        simulate_batch(SHENZHEN + SHANGHAI, seed=index, date=DAY + dt.timedelta(index)) for index in range(3)
    ]
    for batch in days:
        orders, trades = vendors.publish_orders(batch)
        tables = vendors.to_datayes_sse(orders.filter("shanghai"), trades.filter("shanghai"))
        tables = [vendors.to_datayes_szse(orders.filter(~pl.col("shanghai"))), *tables]
        # Sorted by path, a day's trades come only after the other days' orders.
        for directory, table in zip(("a", "b", "c"), tables, strict=True):
            write_csv(tmp_path / "files" / directory / f"{batch.date}.csv", table)
    report = zoo.import_orders(tmp_path / "files")
    assert all(read_stored_orders(zoo, batch.date) == to_order_rows(batch) for batch in days)
    assert len(open_order_store(zoo).get_partitions(DAY)) > 2
    assert report.account.kept == sum(len(batch.qty) for batch in days)
    assert zoo.import_orders(tmp_path / "files").number is None


def test_concurrent_imports_are_all_committed(zoo):
    with ThreadPoolExecutor(5) as executor:
        reports = executor.map(
            lambda frame: fz.Zoo(zoo.workspace.root).import_orders(frame), FRAME.partition_by("asset")
        )
    assert sorted(report.number for report in reports) == [1, 2, 3, 4, 5]
    assert_stored_orders(zoo, to_order_rows(EXPECTED_BATCH))


def test_import_changes_nothing_when_disk_is_full(zoo, monkeypatch):
    zoo.import_orders(FRAME)
    before = read_workspace_files(zoo)

    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", raise_disk_full)
    with pytest.raises(OSError, match="No space"):
        zoo.import_orders(FRAME.with_columns(qty=100))
    assert read_workspace_files(zoo) == before


KILLED_IMPORT_SCRIPT = """
import os, sys, factorzoo as fz, factorzoo.ingest.daily_commit as daily_commit
# This runs after the data files are moved into the workspace, and before the manifest is written.
daily_commit.shorten_source_names = lambda names: os._exit(9)
fz.Zoo(sys.argv[1]).import_orders(sys.argv[2])
"""


def test_files_of_killed_import_are_deleted_by_next_import(zoo, tmp_path):
    zoo.import_orders(FRAME)
    before = read_workspace_files(zoo)
    path = write_csv(tmp_path / "a.csv", FRAME.with_columns(qty=100))
    process = subprocess.run(
        [sys.executable, "-c", KILLED_IMPORT_SCRIPT, zoo.workspace.root, path], check=False
    )
    assert process.returncode == 9
    assert len(read_workspace_files(zoo)) > len(before)
    assert_stored_orders(zoo, to_order_rows(EXPECTED_BATCH))
    zoo.import_orders(FRAME)
    assert read_workspace_files(zoo) == before
