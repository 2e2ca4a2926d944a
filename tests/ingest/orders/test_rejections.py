"""Invalid order files are rejected with their line, cause and remedy, and change nothing."""

import polars as pl
import pytest

import factorzoo as fz
from factorzoo.testing import orders_frame
from tests.ingest.orders.helpers import (
    DAY,
    HEADER,
    SHENZHEN,
    get_import_error,
    parse_clock,
    read_stored_orders,
    simulate_batch,
    to_order_rows,
    write_csv,
    write_lines,
)
from tests.plugins.readers import order_vendors as vendors

VALID_ROW = "2024-01-02,600000.SH,09:30:00.120,B,10.5,200"


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("2024-01-02,600000.SH,09:31:00,X,10.5,200", "unknown side code 'X'"),
        ("2024-01-02,600000.SH,09:31:00,,10.5,200", "unknown side code"),
        ("2024-01-02,600000.SH,09:31:00,0,10.5,200", "unknown side code '0'"),
        ("2024-01-02,600000.SH,09:61:00.000,B,10.5,200", "not a time"),
        ("2024-01-02,600000.SH,31:00.1,B,10.5,200", "not a time"),
        ("2024-01-02,600000.SH,,B,10.5,200", "not a time"),
        ("2024-01-02,600000.SH,01:31:00,B,10.5,200", "China's trading day"),
        ("2024-01-02,600000.SH,09:31:00,B,-1,200", "negative"),
        ("2024-01-02,600000.SH,09:31:00,B,ten,200", "not a number"),
        ("2024-01-02,600000.SH,09:31:00,B,10.5,2.5", "not an integer"),
        ("2024-01-02,600000.SH,09:31:00,B,10.5,", "quantity is missing"),
        ("2024-01-02,600000.SH,09:31:00,B,10.5,-200", "negative"),
        ("2024-01-02,浦发银行,09:31:00,B,10.5,200", "not a security code"),
        ("2024-02-30,600000.SH,09:31:00,B,10.5,200", "not a date"),
        (",600000.SH,09:31:00,B,10.5,200", "date is missing"),
        ("2024-01-02,600000.SH,09:31:00,B,10,5,200", "more than 6 fields"),
        ("2024-01-02,600000.SH,09:31:00,B,200", "5 of 6 fields"),
    ],
)
def test_invalid_row_is_reported_with_line_and_cause(zoo, tmp_path, row, cause):
    zoo.import_orders(orders_frame(simulate_batch(SHENZHEN, 10)))
    message = get_import_error(
        zoo, write_lines(tmp_path / "a.csv", HEADER, VALID_ROW, VALID_ROW, row, VALID_ROW)
    )
    assert "a.csv, line 4" in message
    assert cause in message


def test_file_is_rejected_when_truncated_in_last_line(zoo, tmp_path):
    text = "\n".join([HEADER, *[VALID_ROW] * 30])
    path = tmp_path / "a.csv"
    for removed_count in range(1, len(VALID_ROW)):
        path.write_text(text[:-removed_count])
        message = get_import_error(zoo, path)
        assert "line 31" in message
        assert "truncated" in message
    path.write_text(text)
    assert zoo.import_orders(path).account.kept == 30


def test_line_numbers_are_correct_across_blocks(zoo, tmp_path, monkeypatch):
    monkeypatch.setattr("factorzoo_readers.order_rows.BLOCK_BYTES", 5000)
    lines = [
        "a title",
        HEADER,
        *[VALID_ROW] * 300,
        "",
        *[VALID_ROW] * 600,
        VALID_ROW.replace("B", "?"),
        *[VALID_ROW] * 300,
    ]
    assert "line 904: unknown side" in get_import_error(zoo, write_lines(tmp_path / "a.csv", *lines))


def test_unknown_order_type_is_rejected_only_for_stocks(zoo):
    table = vendors.to_datayes_szse(vendors.publish_orders(simulate_batch(SHENZHEN, 50))[0])
    unknown_row = table.head(1).with_columns(OrdType=88, Side=70)
    assert "OrdType 88" in get_import_error(zoo, pl.concat([table, unknown_row]), date=DAY)
    report = zoo.import_orders(
        pl.concat([table, unknown_row.with_columns(SecurityID=pl.lit("131810"))]), date=DAY
    )
    assert report.account.skipped == {"of funds and bonds": 1}


def test_prices_in_wrong_unit_are_rejected(zoo):
    batch = simulate_batch(SHENZHEN)
    assert "price_scale" in get_import_error(zoo, orders_frame(batch).with_columns(pl.col("price") * 10_000))
    merged = vendors.to_dolphindb(*vendors.publish_orders(batch))
    assert "price_scale" in get_import_error(zoo, merged.with_columns(pl.col("Price") / 10_000))


def test_unusable_rows_are_counted_without_rejection(zoo, tmp_path):
    row_endings = [
        "09:30:00,B,10,3000000000",
        "09:30:01,B,999999.99,100",
        "09:30:02,S,10,0",
        "15:00:00,S,9,1",
        "15:05:00,S,9,1",
    ]
    rows = [f"2024-01-02,600000.SH,{ending}" for ending in row_endings] + [
        "2024-01-02,000001.SH,09:30:00,B,10,1"
    ]
    report = zoo.import_orders(write_lines(tmp_path / "a.csv", HEADER, *rows))
    assert read_stored_orders(zoo)["600000.SH"] == [
        (parse_clock("09:30"), 1, 100000, 3 * 10**9),
        (parse_clock("09:30:01"), 1, 0, 100),
        (parse_clock("15:00"), -1, 90000, 1),
    ]
    assert report.account.skipped == {"for no shares": 1, "after 15:00": 1, "of indices": 1}
    assert report.account.nullified.total() == 1


def test_plain_orders_keep_file_order_and_warn_when_unsorted(zoo):
    batch = simulate_batch(SHENZHEN, 50)
    assert "runs backwards" in str(zoo.import_orders(orders_frame(batch).reverse()))
    assert read_stored_orders(zoo) == {asset: rows[::-1] for asset, rows in to_order_rows(batch).items()}


def test_conflicting_duplicates_in_one_file_are_rejected(zoo, tmp_path):
    table = vendors.to_datayes_szse(vendors.publish_orders(simulate_batch(SHENZHEN, 50))[0])
    path = write_csv(
        tmp_path / "a.csv", pl.concat([table, table.slice(7, 1).with_columns(pl.col("OrderQty") + 1)])
    )
    message = get_import_error(zoo, path, date=DAY)
    assert "a.csv, line 9 and" in message
    assert f"a.csv, line {table.height + 2} are conflicting duplicates" in message


def test_two_versions_of_plain_stock_day_are_rejected(zoo):
    frame = orders_frame(simulate_batch(SHENZHEN, 50))
    changed_frame = frame.with_columns(qty=pl.col("qty") + (pl.int_range(pl.len()) == 20))
    assert "DataFrame 1, row 21 and DataFrame 2, row 21" in get_import_error(zoo, [frame, changed_frame])


def test_options_are_rejected_when_file_contradicts_them(zoo, tmp_path):
    path = write_lines(tmp_path / "a.csv", HEADER, VALID_ROW)
    assert "--date is 2024-01-03" in get_import_error(zoo, path, date="2024-01-03")
    assert "--asset is 600001.SH" in get_import_error(zoo, path, asset="600001")
    assert "must be an A-share code" in get_import_error(zoo, path, asset="AAPL")


def test_import_fails_without_orders(zoo, tmp_path):
    assert "contains no A-share orders" in get_import_error(zoo, write_lines(tmp_path / "a.csv", HEADER))
    assert "empty" in get_import_error(zoo, write_lines(tmp_path / "b.csv"))
    assert "There is no file or" in get_import_error(zoo, tmp_path / "*.zip")
    assert not zoo.workspace.root.exists()


def test_valid_files_are_imported_when_others_are_rejected(zoo, tmp_path):
    directory, valid_batch = tmp_path / "files", simulate_batch(SHENZHEN, 50)
    write_csv(directory / "good.csv", orders_frame(valid_batch))
    write_lines(directory / "README.txt", "Orders of 2024")
    write_lines(directory / "broken.zip", "no archive")
    write_lines(directory / "bars.csv", "date,open,close", "2024-01-02,1,2")
    # These two conflict only when their day is assembled, and the other day of one.csv is rejected too.
    write_lines(directory / "one.csv", HEADER, VALID_ROW, VALID_ROW.replace("01-02", "01-03"))
    write_lines(directory / "two.csv", HEADER, VALID_ROW.replace("200", "300"))
    with pytest.raises(fz.ImportRefusedError) as raised:
        zoo.import_orders(directory)
    report = raised.value.report
    assert [name.rpartition("/")[2] for name in report.refused] == [
        "bars.csv",
        "broken.zip",
        "one.csv",
        "two.csv",
    ]
    assert report.account.read == report.account.kept == 137
    assert read_stored_orders(zoo) == to_order_rows(valid_batch)
    assert len(zoo.workspace.read_manifest().imports[0].files) == 1


def test_simulated_workspace_rejects_orders(zoo):
    zoo.import_orders(orders_frame(simulate_batch(SHENZHEN, 10)))
    with zoo.workspace.edit_manifest() as manifest:
        manifest.simulated = True
    assert "--workspace" in get_import_error(zoo, orders_frame(simulate_batch(SHENZHEN, 20)))
