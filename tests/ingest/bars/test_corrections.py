"""Corrections, repeated imports, repair of corrupt files, and concurrent imports of bars."""

from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest

import factorzoo as fz
from factorzoo.store.bars.bar_store import load_segments
from tests.ingest.bars.helpers import DAYS, assert_close, make_bars, read_field
from tests.ingest.helpers import read_workspace_files
from tests.support import run_factorzoo

ORIGINAL = make_bars([10, 11, 12], prev_close=[10, 10, 11])
CORRECTION = make_bars([11.5], 1)


def test_correction_reports_changes_and_survives_reimport_of_original(zoo):
    zoo.import_bars(ORIGINAL)
    assert zoo.import_bars(CORRECTION).changes == [
        f"Changed close in 1 row, such as 600000.SH on {DAYS[1]}: 11 is now 11.5."
    ]
    before = read_workspace_files(zoo)
    assert zoo.import_bars(ORIGINAL[::-1]).number is None and read_workspace_files(zoo) == before
    zoo.import_bars([ORIGINAL, make_bars([13], 3, prev_close=12)])
    assert_close(read_field(zoo, "raw_close"), [10, 11.5, 12, 13])
    zoo.remove(2)
    assert_close(read_field(zoo, "raw_close"), [10, 11, 12, 13])
    assert len(list((zoo.workspace.root / "bars").iterdir())) == 2


@pytest.mark.parametrize(
    "corrupt_bytes",
    [lambda data: data[:-9], lambda data: data[:30] + bytes([data[30] ^ 1]) + data[31:]],
    ids=["truncated", "flipped bit"],
)
def test_corrupt_file_is_reported_and_repaired_by_reimport(zoo, corrupt_bytes):
    zoo.import_bars(ORIGINAL)
    path = next((zoo.workspace.root / "bars").iterdir())
    zoo.import_bars(CORRECTION)
    path.write_bytes(corrupt_bytes(path.read_bytes()))
    with pytest.raises(fz.FactorzooError, match=r"import 1 are corrupt.*again"):
        zoo.compute("price")
    assert "damaged data" in set(zoo.status().problems.problem)
    assert "Repaired" in str(zoo.import_bars(ORIGINAL))
    assert_close(read_field(zoo, "raw_close"), [10, 11.5, 12])


def test_import_deletes_orphan_files_but_not_user_files(zoo):
    zoo.import_bars(ORIGINAL)
    names = ["a" * 32 + ".parquet", "." + "b" * 32 + ".draft", "notes.parquet"]
    for name in names:
        (zoo.workspace.root / "bars" / name).write_text("x")
    zoo.import_bars(CORRECTION)
    assert [(zoo.workspace.root / "bars" / name).exists() for name in names] == [False, False, True]


def test_concurrent_imports_are_all_committed(zoo):
    def import_stock(number):
        fz.Zoo(zoo.workspace.root).import_bars(ORIGINAL.assign(asset=f"60000{number}"))

    with ThreadPoolExecutor(4) as executor:
        list(executor.map(import_stock, range(4)))
    assert_close(zoo.engine().market.field("raw_close")[2], [12] * 4)


def test_daily_imports_load_as_one_segment_per_schema(zoo):
    for day in range(6):
        zoo.import_bars(make_bars([10], day, prev_close=10))
        zoo.import_bars(make_bars([10], day, total_cap=1e9 + day).drop(columns="close"))
    assert len(load_segments(zoo.workspace, zoo.workspace.read_manifest())) == 2
    assert_close(read_field(zoo, "total_cap") - 1e9, range(6))


def test_command_line_imports_lists_and_removes_valid_file(zoo, tmp_path):
    ORIGINAL.drop(columns="asset").to_csv(tmp_path / "good.csv", index=False)
    pd.DataFrame({"x": [1]}).to_csv(tmp_path / "bad.csv")
    workspace_option = "-w", zoo.workspace.root
    output = run_factorzoo(
        *workspace_option, "import", "bars", tmp_path / "*.csv", "--asset", "600000", fails=True
    )
    assert "bad.csv is in no known layout" in output and "3 read, 3 kept" in output
    assert "good.csv: 1 stock from 2021-03-01 to 2021-03-03" in run_factorzoo(*workspace_option, "status")
    assert "Removed import 1" in run_factorzoo(*workspace_option, "remove", "good.csv")


def test_repair_requires_all_files_and_options_of_corrupt_import(zoo):
    files = [ORIGINAL, ORIGINAL.assign(asset="600001.SH")]
    zoo.import_bars(files, prices="proportional")
    next((zoo.workspace.root / "bars").iterdir()).unlink()
    for partial_files, prices in [(files[:1], "proportional"), (files, None)]:
        with pytest.raises(fz.FactorzooError, match="its 2 files in one command, with --prices proportional"):
            zoo.import_bars(partial_files, prices=prices)
    report = zoo.import_bars(files, prices="proportional")
    assert (report.number, report.repaired) == (1, True)
    assert_close(read_field(zoo, "returns", "600001.SH")[1:], [0.1, 1 / 11])
