"""`Zoo.remove` for imports and their source files."""

import zipfile

import pytest

import factorzoo as fz
from factorzoo.testing import orders_frame
from tests.ingest.bars.helpers import make_bars
from tests.ingest.helpers import read_workspace_files
from tests.ingest.orders.helpers import SHENZHEN, simulate_batch, write_csv

BARS = make_bars([10, 11, 12], prev_close=[10, 10, 11])


def test_remove_takes_one_file_out_of_bar_import(zoo, tmp_path):
    for code in ("600000", "600001"):
        BARS.drop(columns="asset").to_csv(tmp_path / f"{code}.csv", index=False)
    zoo.import_bars(tmp_path / "*.csv")
    assert "from import 1" in zoo.remove("600001.csv")
    assert zoo.engine().market.assets == ("600000.SH",)
    with pytest.raises(fz.FactorzooError, match="No import"):
        zoo.remove("0000.csv")
    zoo.import_bars(tmp_path / "*.csv")
    assert len(zoo.engine().market.assets) == 2
    with pytest.raises(fz.FactorzooError, match="in the imports 1, 2"):
        zoo.remove(str(tmp_path))


def test_remove_matches_archive_by_name(zoo, tmp_path):
    with zipfile.ZipFile(tmp_path / "daily.zip", "w") as archive:
        for code in ("600000", "600001"):
            archive.writestr(f"{code}.csv", BARS.assign(asset=code).to_csv(index=False))
    zoo.import_bars(tmp_path / "daily.zip")
    assert "import 1 (bars from 2 files)" in zoo.remove("daily.zip")


def test_remove_deletes_data_files_of_every_kind(zoo):
    zoo.import_bars(BARS)
    zoo.import_members(BARS[["date", "asset"]], "mine")
    zoo.import_orders(orders_frame(simulate_batch(SHENZHEN, 10)))
    zoo.remove(3)
    assert "orders" not in zoo.status().coverage.index
    assert not list((zoo.workspace.root / "orders").iterdir())
    zoo.remove(1)
    zoo.remove(2)
    assert [path.name for path in read_workspace_files(zoo)] == ["workspace.json"]


def test_remove_rejects_one_file_of_order_import(zoo, tmp_path):
    for asset in SHENZHEN:
        write_csv(tmp_path / f"{asset}.csv", orders_frame(simulate_batch([asset], 10)))
    zoo.import_orders(tmp_path / "*.csv")
    before = read_workspace_files(zoo)
    with pytest.raises(fz.FactorzooError, match=r"merged with other files.*factorzoo remove 1"):
        zoo.remove("000001.SZ.csv")
    assert read_workspace_files(zoo) == before
