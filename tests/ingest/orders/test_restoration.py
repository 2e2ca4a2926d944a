"""Restoring Shanghai's unpublished orders from the trades."""

import polars as pl
import pytest

from tests.ingest.orders.helpers import (
    DAY,
    SHANGHAI,
    get_import_error,
    parse_clock,
    read_stored_orders,
    simulate_batch,
    to_order_rows,
    write_csv,
    write_lines,
)
from tests.plugins.readers import order_vendors as vendors

ORDER_HEADER = "SecurityID,OrderTime,OrderType,OrderNO,OrderPrice,Balance,OrderBSFlag"
TRADE_HEADER = "SecurityID,TradTime,TradPrice,TradVolume,TradeBuyNo,TradeSellNo"
IS_MORNING = pl.col("time") < parse_clock("12:00")


def import_order_lines(zoo, directory, orders, trades, **options):
    files = [
        write_lines(directory / name, header, *(f"600000,{line}" for line in lines))
        for name, header, lines in [("o.csv", ORDER_HEADER, orders), ("t.csv", TRADE_HEADER, trades)]
    ]
    zoo.import_orders(files, date=DAY, **options)
    return read_stored_orders(zoo)["600000.SH"]


def to_datayes_tables(orders, trades):
    return list(vendors.to_datayes_sse(orders, trades))


def test_partly_filled_order_regains_its_traded_quantity(zoo, tmp_path):
    orders = ["09:31:00,A,1,10,100,S", "09:32:00,A,2,10.01,100,B"]
    assert import_order_lines(zoo, tmp_path, orders, ["09:32:00,10,100,2,1"]) == [
        (parse_clock("09:31"), -1, 100000, 100),
        (parse_clock("09:32"), 1, 100100, 200),
    ]


def test_restored_order_has_first_time_worst_price_and_total_quantity(zoo, tmp_path):
    orders = ["09:31:00,A,1,10.01,100,S", "09:31:00,A,2,10.02,200,S", "09:31:00,A,3,9.9,300,B"]
    orders += ["09:31:00,A,4,9.8,50,B", "09:40:00,A,7,9,100,B", "09:41:00,D,7,9,100,B"]
    trades = ["09:32:00.010,10.01,100,5,1", "09:32:00.020,10.02,200,5,2"]
    trades += ["09:33:00,9.9,300,3,6", "09:33:00,9.8,50,4,6"]
    assert import_order_lines(zoo, tmp_path, orders, trades)[4:] == [
        (parse_clock("09:32:00.010"), 1, 100200, 300),
        (parse_clock("09:33"), -1, 98000, 350),
        (parse_clock("09:40"), 1, 90000, 100),
    ]


def test_auction_trades_restore_no_orders(zoo, tmp_path):
    orders = ["09:15:00,A,1,10,300,S", "09:16:00,A,2,10,100,B", "14:58:00,A,4,10,100,B"]
    trades = ["09:29:59.990,10,100,2,1", "09:30:00.000,10,100,3,1", "15:00:00.000,10,100,4,1"]
    assert [row[3] for row in import_order_lines(zoo, tmp_path, orders, trades)] == [300, 100, 100, 100]


def test_orders_without_trades_are_rejected_unless_as_published(zoo):
    published, published_trades = vendors.publish_orders(simulate_batch(SHANGHAI))
    orders, trades = to_datayes_tables(published, published_trades)
    assert "--as-published" in get_import_error(zoo, orders, date=DAY)
    assert "contains trades" in get_import_error(zoo, trades, date=DAY)
    report = zoo.import_orders([orders, trades], date=DAY, as_published=True)
    assert (report.account.kept, report.account.restored) == ((~published["cancel"]).sum(), 0)


@pytest.mark.parametrize(
    ("trade_filter", "cause"),
    [
        (pl.col("asset") != "601318.SH", "601318.SH's orders on 2024-01-02 come without their trades"),
        (IS_MORNING, "hours that its trades do not"),
        (~IS_MORNING, "hours that its trades do not"),
        (pl.lit(False), "without their trades"),
    ],
)
def test_orders_are_rejected_when_trades_are_incomplete(zoo, trade_filter, cause):
    orders, trades = vendors.publish_orders(simulate_batch(SHANGHAI))
    assert cause in get_import_error(zoo, to_datayes_tables(orders, trades.filter(trade_filter)), date=DAY)


def test_trades_of_another_day_are_rejected(zoo, tmp_path):
    orders, _ = to_datayes_tables(*vendors.publish_orders(simulate_batch(SHANGHAI)))
    _, trades = to_datayes_tables(*vendors.publish_orders(simulate_batch(SHANGHAI, seed=1), seed=1))
    assert "opposite sides" in get_import_error(zoo, [orders, trades], date=DAY)
    files = [
        write_csv(tmp_path / "20240102" / "o.csv", orders),
        write_csv(tmp_path / "20240103" / "t.csv", trades),
    ]
    assert "without their trades" in get_import_error(zoo, files)


def test_orders_already_restored_by_vendor_are_rejected(zoo):
    batch = simulate_batch(SHANGHAI)
    orders, trades = vendors.publish_orders(batch)
    complete = pl.concat([orders.select(trades.columns[:9]), trades.select(trades.columns[:9])]).unique(
        "number", keep="first"
    )
    assert "count them twice" in get_import_error(
        zoo, to_datayes_tables(complete.with_columns(cancel=False), trades), date=DAY
    )


def test_stock_needs_no_trades_when_prices_never_cross(zoo, tmp_path):
    orders = ["09:31:00,A,1,10.5,100,S", "10:00:00,A,2,10,100,B"]
    assert len(import_order_lines(zoo, tmp_path, orders, [])) == 2


@pytest.mark.parametrize("session_filters", [(IS_MORNING, ~IS_MORNING), (~IS_MORNING, IS_MORNING)])
def test_half_day_of_orders_uses_only_trades_of_its_hours(zoo, session_filters):
    batch = simulate_batch(SHANGHAI)
    orders, trades = vendors.publish_orders(batch)
    # An afternoon trade rests on an afternoon order.
    resting = pl.when(IS_MORNING).then("rest").otherwise(pl.col("number") - 1 - 2 * (pl.col("rest") % 2))
    trades = trades.with_columns(
        buy=pl.when(pl.col("side") > 0).then("buy").otherwise(resting),
        sell=pl.when(pl.col("side") > 0).then(resting).otherwise("sell"),
    )
    first_report = zoo.import_orders(to_datayes_tables(orders.filter(session_filters[0]), trades), date=DAY)
    assert first_report.account.skipped["trades outside the hours of the orders"] > 300
    zoo.import_orders(to_datayes_tables(orders.filter(session_filters[1]), trades), date=DAY)
    assert read_stored_orders(zoo) == to_order_rows(batch)


def test_duplicate_rows_are_imported_once(zoo):
    batch = simulate_batch(SHANGHAI)
    orders, trades = to_datayes_tables(*vendors.publish_orders(batch))
    report = zoo.import_orders(
        [trades, orders, pl.concat([orders, orders.head(9)]), trades.tail(500)], date=DAY
    )
    assert read_stored_orders(zoo) == to_order_rows(batch)
    assert report.account.skipped["duplicates"] > 2000


def test_two_versions_of_a_trade_are_rejected(zoo):
    orders, trades = to_datayes_tables(*vendors.publish_orders(simulate_batch(SHANGHAI)))
    changed_trade = trades.slice(10, 1).with_columns(pl.col("TradVolume") + 100)
    message = get_import_error(zoo, [orders, trades, changed_trade], date=DAY)
    assert "DataFrame 2, row 11 and DataFrame 3, row 1 are conflicting duplicates" in message
