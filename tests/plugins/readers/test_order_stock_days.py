"""Files of one stock-day give the same result whether they are parsed together or separately."""

import py7zr
import pytest

import factorzoo as fz
from factorzoo_readers.order_rows import OrderTableParser
from factorzoo_readers.orders import OrderTable
from tests.ingest.orders.helpers import (
    HEADER,
    SHANGHAI,
    SHENZHEN,
    get_import_error,
    read_stored_orders,
    simulate_batch,
    to_order_rows,
    write_lines,
)
from tests.plugins.readers import order_vendors as vendors

EXPECTED = simulate_batch([*SHENZHEN, *SHANGHAI])


@pytest.fixture
def day_directory(tmp_path):
    for name, data in vendors.to_wind(*vendors.publish_orders(EXPECTED)):
        path = tmp_path / "day" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return tmp_path / "day"


def replace_cell(path, line, field, value):
    lines = path.read_bytes().split(b"\n")
    cells = lines[line - 1].split(b",")
    cells[field] = value
    lines[line - 1] = b",".join(cells)
    path.write_bytes(b"\n".join(lines))


def run_import(root, files):
    zoo = fz.Zoo(root)
    try:
        report = zoo.import_orders(files)
    except fz.ImportRefusedError as error:
        report = error.report
    return report.account, report.files, report.refused, read_stored_orders(zoo)


def test_wind_day_parses_orders_once_and_shanghai_trades_once(zoo, day_directory, monkeypatch):
    assets_by_parse = []
    convert_chunk = OrderTableParser._convert_chunk

    def record_assets(parser, cells):
        assets_by_parse.append(set(cells["asset"]))
        return convert_chunk(parser, cells)

    monkeypatch.setattr(OrderTableParser, "_convert_chunk", record_assets)
    zoo.import_orders(day_directory)
    assert assets_by_parse == [{*SHENZHEN, *SHANGHAI}, {*SHANGHAI}]
    assert read_stored_orders(zoo) == to_order_rows(EXPECTED)


@pytest.mark.parametrize(
    ("field", "value"), [(7, b"X"), (8, b"#N/A"), (8, b"-5"), (9, b"100,7,7"), (3, b"70000000"), (5, b"0")]
)
def test_invalid_file_is_rejected_separately_with_its_line(
    tmp_path, day_directory, monkeypatch, field, value
):
    invalid_path = day_directory / "300750.SZ/逐笔委托.csv"
    replace_cell(invalid_path, 40, field, value)
    joint_result = run_import(tmp_path / "together", day_directory)
    *_, rejections, orders = joint_result
    assert list(rejections) == [invalid_path.as_posix()]
    assert rejections[invalid_path.as_posix()].startswith(f"{invalid_path.as_posix()}, line 40:")
    assert orders == {asset: rows for asset, rows in to_order_rows(EXPECTED).items() if asset != "300750.SZ"}
    monkeypatch.setattr(OrderTable, "read_together", lambda *_: ())
    assert run_import(tmp_path / "separate", day_directory) == joint_result


def test_row_counts_exclude_file_rejected_during_assembly(tmp_path, day_directory, monkeypatch):
    with (day_directory / "601318.SH/逐笔委托.csv").open("ab") as stream:
        stream.write(b"601318.SH,601318,20240102,145900000,0,99999999,A,B,100000,100,\r\n")
        stream.write(b"601318.SH,601318,20240102,145900000,0,99999999,A,B,100000,200,\r\n")
    joint_result = run_import(tmp_path / "together", day_directory)
    assert "conflicting duplicates" in joint_result[2][(day_directory / "601318.SH/逐笔委托.csv").as_posix()]
    monkeypatch.setattr(OrderTable, "read_together", lambda *_: ())
    assert run_import(tmp_path / "separate", day_directory) == joint_result


def test_trades_file_is_parsed_if_only_first_rows_are_shenzhen(zoo, day_directory):
    shanghai_path = day_directory / "600000.SH/逐笔成交.csv"
    with (day_directory / "000001.SZ/逐笔成交.csv").open("ab") as stream:
        stream.write(shanghai_path.read_bytes().partition(b"\n")[2])
    shanghai_path.unlink()
    zoo.import_orders(day_directory)
    assert read_stored_orders(zoo) == to_order_rows(EXPECTED)


def test_day_first_order_is_inferred_per_file(zoo, tmp_path):
    write_lines(tmp_path / "in/a.csv", HEADER, "15/01/2024,000001.SZ,09:30:00,B,10,100")
    write_lines(tmp_path / "in/b.csv", HEADER, "02/01/2024,000002.SZ,09:30:00,B,10,100")
    with pytest.raises(fz.ImportRefusedError, match=r"b\.csv, line 2: .* day or the month first"):
        zoo.import_orders(tmp_path / "in")


@pytest.mark.parametrize("method", ["LZMA", "LZMA2", "BZIP2", "DEFLATE", "COPY"])
def test_import_reads_7z_compression_method(zoo, tmp_path, day_directory, method):
    filters = [{"id": getattr(py7zr, f"FILTER_{method}")}]
    with py7zr.SevenZipFile(tmp_path / "a.7z", "w", filters=filters) as archive:
        archive.writeall(day_directory, "day")
    zoo.import_orders(tmp_path / "a.7z")
    assert read_stored_orders(zoo) == to_order_rows(EXPECTED)


@pytest.mark.parametrize("error", ["#N/A", "#VALUE!", "#DIV/0!"])
@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_spreadsheet_error_in_price_is_rejected(zoo, tmp_path, error, suffix):
    lines = [HEADER, *(f"2024-01-02,000001.SZ,09:30:00,B,{price},100" for price in (10, "", error))]
    path = write_lines(tmp_path / f"a.{suffix}", *lines)
    if suffix == "xlsx":
        workbook = pytest.importorskip("openpyxl").Workbook()
        for line in lines:
            workbook.active.append(line.split(","))
        workbook.save(path)
    assert " 4: the column 'price' contains a spreadsheet error" in get_import_error(zoo, path)
