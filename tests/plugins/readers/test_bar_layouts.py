"""Built-in, user-defined and plugin layouts of bars."""

import datetime as dt
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest

import factorzoo as fz
from tests.ingest.bars.helpers import DAYS, assert_close, read_field


def test_user_layout_reads_headerless_bars(zoo, tmp_path):
    zoo.workspace.root.mkdir()
    (zoo.workspace.root / "registry.yaml").write_text(
        "layouts:\n  mine:\n    use: bar_table\n    with: {names: [d, px, lots], units: {volume: 100},\n"
        "      columns: {date: d, close: px, volume: lots}, prices: proportional}\n"
    )
    path = tmp_path / "SH600000.txt"
    path.write_text(f"{DAYS[0]};10;3\n{DAYS[1]};11;4\n")
    zoo.import_bars(path, layout="mine")
    assert_close(read_field(zoo, "volume"), [300, 400])
    assert_close(read_field(zoo, "returns")[1], 0.1)
    with pytest.raises(fz.FactorzooError, match="Did you mean 'mine'"):
        zoo.import_bars(path, layout="mien")


def test_plugin_reader_imports_bars(zoo, tmp_path):
    class CustomReader:
        name, kind = "custom", "bars"

        def recognises(self, source):
            return source.filename.endswith(".custom")

        def read(self, source, options, account):
            for day, close in enumerate(source.read().split(), 1):
                yield pl.DataFrame(
                    {
                        "date": dt.date(2021, 3, day),
                        "asset": "sh600000",
                        "close": int(close),
                        "prices": "proportional",
                    }
                )

    zoo.register(CustomReader())
    (tmp_path / "bars.custom").write_text("10 11")
    zoo.import_bars(tmp_path / "*.custom")
    assert_close(read_field(zoo, "returns")[1], 0.1)


def test_qlib_reader_recovers_raw_prices_and_volumes(zoo, tmp_path):
    (tmp_path / "q/calendars").mkdir(parents=True)
    (tmp_path / "q/calendars/day.txt").write_text("\n".join(DAYS[:5]))
    stock_directory = tmp_path / "q/features/sh600000"
    stock_directory.mkdir(parents=True)
    fields = {
        "close": [3, np.nan, 3.3],
        "factor": [0.3, np.nan, 0.6],
        "volume": [1000 / 0.3, np.nan, 100 / 0.6],
    }
    for name, values in fields.items():
        np.array([2, *values], "<f4").tofile(stock_directory / f"{name}.day.bin")
    zoo.import_bars(stock_directory)
    assert str(zoo.engine().market.dates[0]) == DAYS[2]
    assert_close(read_field(zoo, "raw_close"), [10, np.nan, 5.5])
    assert_close(read_field(zoo, "volume"), [1000, np.nan, 100])
    assert_close(read_field(zoo, "returns")[2], 0.1, 1e-5)
    np.array([2, 3], "<f4").tofile(stock_directory / "close.day.bin")
    with pytest.raises(fz.FactorzooError, match="truncated"):
        zoo.import_bars(tmp_path / "q")


def test_tushare_side_files_are_converted_to_standard_units(zoo):
    key_columns = {"trade_date": [20210301], "ts_code": ["600000.SH"]}
    side_files = [
        {"close": 10, "vol": 3, "amount": 3, "high": 10, "low": 10},
        {"adj_factor": 2},
        {"up_limit": 11},
        {"close": 99, "circ_mv": 5e4, "turnover_rate": 1.5},
    ]
    zoo.import_bars([pd.DataFrame(key_columns | columns) for columns in side_files])
    expected = {
        "close": 10,
        "volume": 300,
        "amount": 3000,
        "limit_up": 11,
        "float_cap": 5e8,
        "turnover": 0.015,
    }
    assert {name: read_field(zoo, name)[0] for name in expected} == pytest.approx(expected)


def test_catalogue_builds_layouts_without_polars_or_pandas():
    code = "import sys, factorzoo as fz; fz.Zoo().catalogue.get_readers('bars')['tdx']"
    code += "; print({'polars', 'pandas'} & {*sys.modules})"
    assert (
        subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
        == "set()\n"
    )
