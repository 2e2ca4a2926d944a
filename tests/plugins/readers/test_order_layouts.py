"""Every order layout recovers the orders from which its simulated files were generated."""

import datetime as dt
import gzip
import zipfile

import pandas as pd
import polars as pl
import py7zr
import pytest

import factorzoo as fz
from factorzoo.testing import orders_frame
from tests.ingest.orders.helpers import (
    DAY,
    HEADER,
    SHANGHAI,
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


def has_consistent_counts(report):
    account = report.account
    return account.read == account.kept - account.restored + account.skipped.total()


@pytest.mark.parametrize("container", ["polars", "pandas", "indexed", "csv", "pandas csv", "parquet", "xlsx"])
def test_plain_layout_round_trips_in_each_container(zoo, tmp_path, container):
    expected = simulate_batch(SHENZHEN + SHANGHAI, 200)
    frame, path = orders_frame(expected), tmp_path / f"orders.{container.split()[-1]}"
    source = {
        "polars": lambda: frame,
        "pandas": frame.to_pandas,
        "indexed": lambda: frame.to_pandas().set_index(["date", "asset"]),
        "csv": lambda: frame.write_csv(path),
        "pandas csv": lambda: frame.to_pandas().to_csv(path),
        "parquet": lambda: frame.write_parquet(path),
        "xlsx": lambda: (
            frame.with_columns(pl.col("time").cast(pl.Time).dt.to_string("%T%.3f"))
            .to_pandas()
            .to_excel(path, index=False)
        ),
    }[container]()
    assert has_consistent_counts(zoo.import_orders(path if source is None else source))
    assert read_stored_orders(zoo) == to_order_rows(expected)


@pytest.mark.parametrize("layout", ["datayes_sse", "datayes_sse_merged", "mddate", "dolphindb"])
@pytest.mark.parametrize("seed", range(2))
def test_shanghai_layout_restores_orders_in_any_row_order(zoo, tmp_path, layout, seed):
    expected = simulate_batch(SHANGHAI, seed=seed)
    tables = getattr(vendors, f"to_{layout}")(*vendors.publish_orders(expected, seed))
    for number, table in enumerate(tables if isinstance(tables, tuple) else [tables]):
        write_csv(
            tmp_path / "20240102" / f"{number}.csv", table.sample(fraction=1, shuffle=bool(seed), seed=1)
        )
    report = zoo.import_orders(tmp_path / "20240102")
    assert read_stored_orders(zoo) == to_order_rows(expected)
    assert set(report.files.values()) == {layout}
    assert report.account.restored > 600
    assert has_consistent_counts(report)


def test_shenzhen_layouts_round_trip(tmp_path):
    expected = simulate_batch(SHENZHEN, 3000)
    assert (expected.price_e4 == 0).any()
    orders, trades = vendors.publish_orders(expected)
    table = vendors.to_datayes_szse(orders)
    with zipfile.ZipFile(tmp_path / "20240102_mdl_6_33_0.csv.zip", "w") as archive:
        body = table.write_csv(include_header=False, line_terminator=",\n")
        archive.writestr("mdl_6_33_0.csv", ",".join(table.columns) + "\n" + body)
    for session, is_in_session in {
        "am": pl.col("time") < parse_clock("12:00"),
        "pm": pl.col("time") > parse_clock("12:00"),
    }.items():
        path = tmp_path / "2024" / "0102" / f"{session}_hq_order_spot.txt"
        write_csv(
            path, vendors.to_szse_exchange(orders.filter(is_in_session)), include_header=False, separator="\t"
        )
    (tmp_path / "merged.csv.gz").write_bytes(
        gzip.compress(vendors.to_dolphindb(orders, trades).write_csv().encode())
    )
    for name in ("20240102_mdl_6_33_0.csv.zip", "2024", "merged.csv.gz"):
        zoo = fz.Zoo(tmp_path / f"zoo {name}")
        assert has_consistent_counts(zoo.import_orders(tmp_path / name))
        assert read_stored_orders(zoo) == to_order_rows(expected)


def test_wind_archive_skips_quotes_funds_and_status_rows(zoo, tmp_path):
    expected = simulate_batch([*SHENZHEN, "510300.SH", *SHANGHAI])
    members = dict(vendors.to_wind(*vendors.publish_orders(expected)))
    members["600000.SH/逐笔委托.csv"] += b"600000.SH,600000,20240102,150000010,0,0,S,J,0,0,\r\n"
    members["600000.SH/逐笔委托.csv"] += b"600000.SH,600000,20240102,150000020,0,0,\0,C,0,0,\r\n"
    members["000001.SZ/逐笔成交.csv"] += b"000001.SZ,000001,20240102,145000000,9,C,0, ,0,100,8,0,\r\n"
    for name in ("逐笔委托", "逐笔成交"):
        members[f"600004.SH/{name}.csv"] = members[f"600000.SH/{name}.csv"].splitlines(keepends=True)[0]
    with py7zr.SevenZipFile(tmp_path / "20240102.7z", "w") as archive:
        for name, data in members.items():
            archive.writestr(data, f"20240102/{name}")
    report = zoo.import_orders(tmp_path / "20240102.7z")
    assert read_stored_orders(zoo) == {
        asset: rows for asset, rows in to_order_rows(expected).items() if asset != "510300.SH"
    }
    assert report.account.skipped["status rows"] == 2
    assert report.account.skipped["of funds and bonds"] > 900
    assert len(report.ignored) == 6
    assert has_consistent_counts(report)
    assert zoo.workspace.read_manifest().imports[0].sources == [(tmp_path / "20240102.7z").as_posix()]


def test_vendor_layout_reads_dataframes(zoo):
    expected = simulate_batch(SHANGHAI)
    frames = [table.to_pandas() for table in vendors.to_datayes_sse(*vendors.publish_orders(expected))]
    zoo.import_orders([frame.astype({"SecurityID": int}) for frame in frames], date=DAY)
    assert read_stored_orders(zoo) == to_order_rows(expected)


def test_compute_reads_one_stock_day_without_workspace():
    @fz.order_factor()
    def buy_volume(orders):
        return orders.qty[orders.side > 0].sum()

    frame = pd.DataFrame(
        {"time": ["09:30:00.120"] * 3, "side": ["buy", "sell", "B"], "price": 9.5, "qty": [1, 2, 4]}
    )
    values = fz.compute(buy_volume, orders=frame, date="2024-01-02", asset="sh600000", daily=True)
    assert values["buy_volume"].to_dict() == {(pd.Timestamp(DAY), "600000.SH"): 5}
    for option, arguments in {"--date": {"asset": "600000"}, "--asset": {"date": DAY}}.items():
        with pytest.raises(fz.FactorzooError, match=option):
            fz.compute(buy_volume, orders=frame, **arguments)


@pytest.mark.parametrize(
    "name",
    [
        "20240102/600000.SH.csv",
        "2024/0102/sh600000.csv",
        "2024/01/02/600000/a.csv",
        "20230101/600000_2024-01-02.csv",
    ],
)
def test_import_infers_date_and_stock_from_path(zoo, tmp_path, name):
    zoo.import_orders(write_lines(tmp_path / name, "time,side,price,qty", "09:30:00.120,S,,300"))
    assert read_stored_orders(zoo) == {"600000.SH": [(parse_clock("09:30:00.120"), -1, 0, 300)]}


def test_import_requires_date_option_if_name_has_two_dates(zoo, tmp_path):
    path = write_lines(
        tmp_path / "20240102_20240131.csv", "asset,time,side,price,qty", "600000,09:30:00,S,,300"
    )
    assert "--date" in get_import_error(zoo, path)


def test_user_layout_reads_headerless_orders(zoo, tmp_path):
    write_lines(
        zoo.workspace.root / "registry.yaml",
        "layouts:",
        "  mine:",
        "    use: order_table",
        "    with:",
        "      names: [number, time, side, price, qty, flag]",
        "      sides: {buy: 0, sell: 1}",
        "      rows: {cancel: {flag: X}, market: {flag: M}}",
        "      price_scale: 100",
        "      lot: 100",
        "      time_format: milliseconds",
    )
    path = write_lines(
        tmp_path / "a.txt", "9|34200500|1|1234|2|L", "7|34200400|0|1|3|M", "9|34200900|1|1234|2|X"
    )
    assert "--layout" in get_import_error(zoo, path)
    zoo.import_orders(path, layout="mine", date=DAY, asset="2")
    assert read_stored_orders(zoo) == {"000002.SZ": [(34200400, 1, 0, 300), (34200500, -1, 123400, 200)]}
    assert "Did you mean 'mine'" in get_import_error(zoo, path, layout="mien")


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ("{names: [time, side, price]}", "`qty`"),
        ("{columns: {quantity: Q}}", "columns.quantity.*'qty'"),
        ("{names: [time, side, price, qty], sides: {buy: B, sell: b}}", "different codes"),
        ("{names: [time, side, price, qty], rows: {cancel: {type: D}}}", "'type' is not among"),
        ("{names: [time, side, price, qty], rows: {cancel: D}}", "rows.cancel.*dictionary"),
        ("{names: [time, side, price, qty], time_format: iso}", "milliseconds"),
        ("{names: [time, side, price, qty], price_scale: 0}", "price_scale.*greater than 0"),
        ("{names: [time, side, price, qty], trades: {column: {}}}", "trades.column"),
    ],
)
def test_invalid_layout_error_names_entry_and_parameter(zoo, parameters, message):
    write_lines(
        zoo.workspace.root / "registry.yaml", f"layouts: {{mine: {{use: order_table, with: {parameters}}}}}"
    )
    with pytest.raises(fz.FactorzooError, match=f"(?s)registry.yaml.*mine.*{message}"):
        _ = zoo.catalogue


def test_plugin_reader_imports_orders(zoo, tmp_path):
    class CustomReader:
        name, kind = "custom", "orders"

        def recognises(self, source):
            return source.filename.endswith(".custom")

        def read(self, source, options, account):
            account.skipped["heartbeats"] += 1
            yield pl.DataFrame(
                {"asset": ["sz000001", "sz000001", "510300"], "number": [5, 4, 3], "qty": [100, 200, 300]}
            ).with_columns(date=DAY, time=dt.time(9, 31), side=1, price=10.01)

    zoo.register(CustomReader())
    report = zoo.import_orders(write_lines(tmp_path / "a.custom", "anything"))
    assert read_stored_orders(zoo) == {
        "000001.SZ": [(parse_clock("09:31"), 1, 100100, 200), (parse_clock("09:31"), 1, 100100, 100)]
    }
    assert (report.account.read, report.account.kept) == (4, 2)


CLEAN = [HEADER, "2024-01-02,600000.SH,09:30:00.120,B,10.5,1200", "2024-01-02,000001.SZ,14:00:00.000,S,,100"]
VARIANTS = {
    "semicolons": lambda text: text.replace(",", ";").encode(),
    "tabs in UTF-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "BOM and CRLF": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "bare CR": lambda text: text.replace("\n", "\r").encode(),
    "GBK sides": lambda text: text.replace(",B,", ",买,").replace(",S,", ",卖,").encode("gbk"),
    "letter case": lambda text: text.swapcase().encode(),
    "padding": lambda text: text.replace(",", " , ").encode(),
    "quoted": lambda text: "".join('"' + line.replace(",", '","') + '"\n' for line in text.split()).encode(),
    "blank rows": lambda text: text.replace("\n", "\n\n,,,,,\n").encode(),
    "title and footer": lambda text: f"逐笔委托\n\n{text}数据来源：某终端".encode("gbk"),
    "no final line ending": lambda text: text.rstrip().encode(),
    "columns reversed": lambda text: "\n".join(
        ",".join(line.split(",")[::-1]) for line in text.split()
    ).encode(),
    "dates and codes": lambda text: text.replace("2024-01-02", "2024/1/2").replace("000001.SZ", "1").encode(),
    "thousands": lambda text: text.replace("1200", '"1,200"').encode(),
    "floats": lambda text: (
        text.replace(",1200", ",1200.0").replace(",B,", ",1.0,").replace(",S,", ",-1.0,").encode()
    ),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_plain_layout_reads_text_variant(zoo, tmp_path, variant):
    path = tmp_path / "a.csv"
    path.write_bytes(VARIANTS[variant]("\n".join(CLEAN) + "\n"))
    zoo.import_orders(path)
    assert read_stored_orders(zoo) == {
        "000001.SZ": [(parse_clock("14:00"), -1, 0, 100)],
        "600000.SH": [(parse_clock("09:30:00.120"), 1, 105000, 1200)],
    }
