"""Every real order file is imported correctly, or rejected with the correct reason."""

import datetime as dt
import zipfile

import numpy as np
import pandas as pd
import polars as pl

import factorzoo as fz
from tests.ingest.orders.helpers import get_import_error, read_stored_orders, write_lines
from tests.support import run_factorzoo

LAYOUT = "layouts: {mine: {use: order_table, with: {names: [received, time, number, side, price, qty]}}}"


def test_real_orders_give_expected_factor_values(zoo, real_data):
    directory = real_data / "orders"
    write_lines(zoo.workspace.root / "registry.yaml", LAYOUT)
    zoo.import_orders(directory / "szse-headerless" / "order.csv", layout="mine", asset="000001.SZ")
    report = zoo.import_orders([directory / "five-sse", directory / "datayes-sse"])
    assert 0.31 < report.account.restored / report.account.kept < 0.43
    expected = pd.read_csv(directory / "expected.csv", parse_dates=["date"]).replace("unnamed", "000001.SZ")
    names = ["lms", "lms_qty", "lms_price", "lms_near", "lms_last30"]
    actual = zoo.compute(names, daily=True).loc[list(zip(expected["date"], expected["asset"], strict=True))]
    np.testing.assert_allclose(actual[names], expected[names], atol=1e-6)
    assert sum(path.stat().st_size for path in (zoo.workspace.root / "orders").iterdir()) < 8 * 233_421
    assert "has 6 columns" in get_import_error(
        zoo, directory / "szse-headerless" / "trade.csv", layout="mine"
    )


def test_command_stores_valid_file_and_fails_for_truncated_file(zoo, real_data):
    files = [real_data / "orders" / name for name in ("truncated", "datayes-sse/20230201.zip")]
    output = run_factorzoo("-w", zoo.workspace.root, "import", "orders", *files, fails=True)
    assert "SHorderTrans.csv, line 219202" in output
    assert "truncated" in output
    assert len(read_stored_orders(zoo, dt.date(2023, 2, 1))["600519.SH"]) == 58_117


def test_shanghai_import_requires_orders_and_trades(zoo, real_data):
    assert "without their trades" in get_import_error(zoo, real_data / "orders" / "five-sse" / "SHorders.zip")
    assert "contains trades" in get_import_error(zoo, real_data / "orders" / "five-sse" / "SHtrans.zip")


def test_merged_layout_matches_separate_files(zoo, tmp_path, real_data):
    """The truncated file has the same five stocks, and the complete trades of some."""
    data = zipfile.ZipFile(real_data / "orders" / "truncated" / "SHorderTrans.zip").read("SHorderTrans.csv")
    rows = pl.read_csv(data.rpartition(b"\n")[0])
    assert "trades" in get_import_error(zoo, rows)
    complete_assets = (
        rows.filter(pl.col("SourceType") == 1, pl.col("Time") >= "15")["SecurityID"].unique().to_list()
    )
    zoo.import_orders(rows.filter(pl.col("SecurityID").is_in(complete_assets)))
    separate, day = fz.Zoo(tmp_path / "separate"), dt.date(2023, 7, 11)
    separate.import_orders(real_data / "orders" / "five-sse")
    assert read_stored_orders(zoo, day) == {
        asset: read_stored_orders(separate, day)[asset] for asset in complete_assets
    }


def test_shenzhen_auction_is_stored_in_exchange_sequence(zoo, real_data):
    path = real_data / "orders" / "szse-merged-auction" / "orderbookDemoInput.csv"
    assert "only from 09:15 to 09:18" in str(zoo.import_orders(path))
    orders = pd.read_csv(path).query("SourceType == 0").sort_values("ApplSeqNum")
    assert {
        asset: [row[1:] for row in rows]
        for asset, rows in read_stored_orders(zoo, dt.date(2022, 1, 10)).items()
    } == {
        asset: list(zip(3 - 2 * asset_rows["BSFlag"], asset_rows["Price"], asset_rows["Qty"], strict=True))
        for asset, asset_rows in orders.groupby("SecurityID")
    }


def test_exchange_sample_is_rejected_until_tabs_are_repaired(zoo, tmp_path, real_data):
    (path,) = (real_data / "orders" / "szse-official-layout").iterdir()
    assert "line 3: the row has 19 of 20 fields" in get_import_error(zoo, path)
    rows = [line.split() for line in path.read_text().splitlines()]
    zoo.import_orders(write_lines(tmp_path / path.name, *map("\t".join, rows)))
    actual = [
        row[3] for asset_rows in read_stored_orders(zoo, dt.date(2019, 1, 2)).values() for row in asset_rows
    ]
    assert actual == [int(row[11]) for row in sorted(rows, key=lambda row: (row[8], int(row[7])))]
