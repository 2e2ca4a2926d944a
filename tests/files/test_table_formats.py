"""A table has the same values in every encoding, dialect and container."""

import datetime as dt
import gzip
import re
import zipfile

import numpy as np
import polars as pl
import pytest

import factorzoo as fz
from factorzoo.files import Column, Source, find_table
from tests.ingest.bars.helpers import assert_close, read_field

HEADER = "date,asset,close,prev_close,volume,industry\n"
ROWS = "2021-03-12,600000.SH,10.5,10,1200,银行\n2021-03-15,600000.SH,1011.5,1000,3400,银行\n"
CLEAN = HEADER + ROWS


def replace_dates(first, second):
    return CLEAN.replace("2021-03-12", first).replace("2021-03-15", second)


VARIANTS = {
    "clean": CLEAN,
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "gbk", "utf-16")},
    **{f"separator {ord(separator)}": CLEAN.replace(",", separator) for separator in ";\t| "},
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final line ending": CLEAN.rstrip(),
    "upper case": CLEAN.upper(),
    "padded": CLEAN.replace(",", " , "),
    "padded with tabs": HEADER + ROWS.replace("600000.SH", "\t600000.SH").replace("银行", '"\t银行 "'),
    "padded with NUL": CLEAN.replace("银行", "银行\0", 1).replace("600000", "\x00600000", 1),
    "quoted": re.sub(r"[^,\n]+", r'"\g<0>"', CLEAN),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n,,,,,\n"),
    "title": "Daily close by date and asset\nExported,2021-04-01\n\n" + CLEAN,
    "translated header": HEADER + "日期,代码,收盘,前收,成交量,行业\n" + ROWS,
    "footer": CLEAN + "\nTotal,,,,4600,\n数据来源:某处\n",
    "trailing commas": HEADER + ROWS.replace("\n", ",\n"),
    "repeated header": CLEAN.replace("\n2021-03-15", f"\n{HEADER}2021-03-15"),
    "columns reversed": "".join(",".join(line.split(",")[::-1]) + "\n" for line in CLEAN.splitlines()),
    "thousands": CLEAN.replace("1011.5", '"1,011.5"').replace("3400", "0.34万"),
    "codes": CLEAN.replace("600000.SH", "'600000", 1).replace("600000.SH", "sh.600000"),
    "compact dates": replace_dates("20210312", "20210315.0"),
    "chinese dates": replace_dates("2021年3月12日", "2021/3/15 15:00"),
    "day first": replace_dates("12/03/2021", "15/03/2021"),
    "month first": replace_dates("3/12/2021", "3/15/2021"),
    "named months": replace_dates("12-Mar-2021", "March 15 2021"),
    "zoned": replace_dates("2021-03-11T16:00:00Z", "2021-03-15T00:00:00+08:00"),
    "excel days": replace_dates("44267", "44270"),
}


def assert_expected_bars(zoo):
    market = zoo.engine().market
    assert market.dates.astype(str).tolist() == ["2021-03-12", "2021-03-15"]
    assert market.data.get_labels("industry") == ["银行"]
    assert_close(read_field(zoo, "raw_close"), [10.5, 1011.5])
    assert_close(read_field(zoo, "volume"), [1200, 3400])


@pytest.mark.parametrize("name", VARIANTS)
def test_import_reads_text_variant(zoo, tmp_path, name, either_parser):
    data = VARIANTS[name]
    filenames = ["a.csv", "b.csv"] if either_parser == "scanner" else ["a.csv"]  # two are scanned together
    for filename in filenames:
        (tmp_path / filename).write_bytes(data if isinstance(data, bytes) else data.encode())
    zoo.import_bars(tmp_path / "*.csv")
    assert_expected_bars(zoo)


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "csv.gz", "zip"])
def test_import_reads_container_format(zoo, tmp_path, suffix):
    path, frame = tmp_path / f"bars.{suffix}", pl.read_csv(CLEAN.encode(), try_parse_dates=True).to_pandas()
    if suffix == "xlsx":
        frame.to_excel(path, startrow=2)
    elif suffix == "parquet":
        frame.set_index(["date", "asset"]).to_parquet(path)
    elif suffix == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("../bars.csv", CLEAN)
    else:
        path.write_bytes(gzip.compress(CLEAN.encode()))
    zoo.import_bars(path)
    assert_expected_bars(zoo)
    assert "unchanged" in str(zoo.import_bars(frame))


def test_read_chunks_yields_all_rows_with_line_numbers(either_parser):
    rng = np.random.default_rng(0)
    lines = [f"{index},{index / 4}" if rng.random() < 0.999 else "" for index in range(5000)]
    source = Source("t.csv", "\n".join(["a title", "n,quarter", *lines, "the end"]).encode())
    table = find_table(source, lambda keys: "quarter" in keys)
    chunks = list(table.read_chunks({"n": Column("N", "integer"), "x": Column("quarter", scale=4)}, 3000))
    assert len(chunks) > 5
    assert pl.concat(chunks).rows() == [(index, index, index + 3) for index, line in enumerate(lines) if line]


def test_import_decodes_each_file_of_mixed_encoding_batch(zoo, tmp_path, either_parser):
    for code, encoding in [("600000", "gbk"), ("600004", "utf-8")]:
        text = CLEAN.replace("银行", "医药").replace("600000", code)
        (tmp_path / f"{code}.csv").write_bytes(f"每日行情\n{text}".encode(encoding))
    zoo.import_bars(tmp_path / "*.csv")
    assert zoo.engine().market.data.get_labels("industry") == ["医药"]


@pytest.mark.parametrize(
    ("encoding", "labels"), [("utf-8", ["星辉娱乐", "银行"]), ("utf-8-sig", ["星辉娱乐"])]
)
def test_import_decodes_utf8_that_is_also_valid_gbk(zoo, tmp_path, encoding, labels, either_parser):
    for number, label in enumerate(labels):
        text = CLEAN.replace("银行", label).replace("600000", f"60000{number}")
        (tmp_path / f"{number}.csv").write_text(text, encoding=encoding)
    zoo.import_bars(tmp_path / "*.csv")
    assert zoo.engine().market.data.get_labels("industry") == labels


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
@pytest.mark.parametrize("separator", [",", "|"])
def test_read_decodes_and_strips_chinese_cells(encoding, separator, either_parser):
    # In GBK, the second byte of 東 is that of "|".
    text = "n,label\n1,医药生物制品\u3000\n2,\n3,bank\n4,关東\n".replace(",", separator)
    table = find_table(Source("t.csv", text.encode(encoding)), lambda keys: "label" in keys)
    labels = table.read({"label": Column("label", "text")})["label"]
    assert labels.to_list() == ["医药生物制品", None, "bank", "关東"]


def test_read_drops_repeated_header_without_numeric_columns(either_parser):
    table = find_table(
        Source("t.csv", b"code,group\n600000,a\ncode,group\n600004,b\n"), lambda keys: "code" in keys
    )
    assert table.read({"group": Column("group", "text")}).rows() == [("a", 2), ("b", 4)]


def test_read_infers_day_first_order_across_chunks(monkeypatch, either_parser):
    monkeypatch.setattr("factorzoo.files.table._CHUNK_BYTES", 5000)

    def read_unique_dates(*days):
        text = "date,close\n" + "".join(f"{day},10\n" * 2000 for day in days)
        table = find_table(Source("t.csv", text.encode()), lambda keys: "close" in keys)
        return table.read({"day": Column("date", "date")})["day"].unique(maintain_order=True).to_list()

    assert read_unique_dates("29/01/2021", "01/02/2021") == [dt.date(2021, 1, 29), dt.date(2021, 2, 1)]
    with pytest.raises(fz.FactorzooError, match=r"line 2002: '31/02/2021' is not a date"):
        read_unique_dates("29/01/2021", "31/02/2021")


@pytest.mark.parametrize("encoding", ["utf-8", "gbk"])
def test_import_decodes_chinese_cells_below_ascii_header(tmp_path, encoding):
    text = "date,asset,close,industry\n2024-01-02,600000.SH,10,银行\u3000\n2024-01-02,600188.SH,20,煤炭\n"
    (tmp_path / "bars.csv").write_text(text, encoding=encoding)
    zoo = fz.Zoo(tmp_path / "zoo")
    zoo.import_bars(tmp_path / "bars.csv")
    assert sorted(zoo.engine().market.data.get_labels("industry")) == ["煤炭", "银行"]


@pytest.mark.parametrize(
    ("encoding", "label"), [("gbk", "医药"), ("gbk", "食品"), ("gbk", "煤炭"), ("utf-8", "Банки")]
)
def test_label_that_is_valid_in_both_encodings_needs_the_option(
    zoo, tmp_path, encoding, label, either_parser
):
    (tmp_path / "a.csv").write_text(CLEAN.replace("银行", label), encoding=encoding)
    with pytest.raises(fz.FactorzooError, match=r"a\.csv, line 2: `industry` reads as .* --encoding gbk"):
        zoo.import_bars(tmp_path / "a.csv")
    zoo.import_bars(tmp_path / "a.csv", encoding=encoding)
    assert zoo.engine().market.data.get_labels("industry") == [label]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_bom_settles_label_that_is_valid_in_both_encodings(zoo, tmp_path, encoding, either_parser):
    (tmp_path / "a.csv").write_text(CLEAN.replace("银行", "Банки"), encoding=encoding)
    zoo.import_bars(tmp_path / "a.csv")
    assert zoo.engine().market.data.get_labels("industry") == ["Банки"]


@pytest.mark.parametrize("valid_row_count", [0, 1000])
def test_import_rejects_undecodable_bytes(zoo, tmp_path, valid_row_count, either_parser):
    row = b"2021-03-12,600000.SH,10.5,10,1200,%b\n"
    (tmp_path / "a.csv").write_bytes(HEADER.encode() + row % b"bank" * valid_row_count + row % b"caf\xe9")
    with pytest.raises(fz.FactorzooError, match=r"a\.csv .*UTF-8, GBK or UTF-16"):
        zoo.import_bars(tmp_path / "a.csv")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("line_ending", ["\n", "\r\n"])
def test_read_chunks_decodes_any_block_and_preview_boundary(encoding, line_ending, either_parser):
    labels = [f"上海{'银' * (index % 7)}行" for index in range(1500)]
    bom = "\ufeff" if encoding.startswith("utf-16") else ""
    for title_length in range(1, 7):
        lines = [
            "题" * title_length,
            "序号,行业",
            *(f"{index},{label}" for index, label in enumerate(labels)),
        ]
        source = Source("t.csv", (bom + line_ending.join(lines) + line_ending).encode(encoding))
        table = find_table(source, lambda keys: "行业" in keys)
        chunks = table.read_chunks({"label": Column("行业", "text")}, 3000)
        assert pl.concat(chunks)["label"].to_list() == labels
