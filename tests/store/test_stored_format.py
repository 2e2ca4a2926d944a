"""The names and keys that workspace format 1 stores. None of the expected values may ever change."""

import json
import re
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest
from filelock import FileLock

import factorzoo as fz
from factorzoo.ingest.staging import StagingDirectory
from factorzoo.store.bars.segments import SegmentSchema
from factorzoo.store.data_files import delete_orphan_files
from factorzoo.store.manifest import Manifest
from factorzoo.testing import orders_frame
from tests.ingest.bars.helpers import DAYS, make_bars
from tests.ingest.orders.helpers import SHENZHEN, simulate_batch

# The source hashes of the fixture's files. If they change, stored files are no longer recognised.
BAR_HASH = 566498979110266
MEMBER_HASH = 3653297123941072


@pytest.fixture
def zoo(zoo):
    zoo.import_bars(make_bars([10, 11], adj_factor=2.0, industry="银行"), prices="raw")
    zoo.import_members(pd.DataFrame({"asset": ["600000.SH"], "start": DAYS[0], "end": DAYS[1]}), "mine")
    zoo.import_orders(orders_frame(simulate_batch(SHENZHEN, 10)))
    return zoo


def read_manifest_json(zoo):
    return json.loads((zoo.workspace.root / "workspace.json").read_text(encoding="utf-8"))


def test_manifest_has_stored_keys(zoo):
    stored = read_manifest_json(zoo)
    imports = stored.pop("imports")
    assert stored == {"format": 1, "next_number": 4, "simulated": False}
    for record in imports:
        assert list(record) == ["number", "kind", "at", "sources", "files", "detail"]
    bars, members, orders = (record["detail"] for record in imports)
    (bar_entry,), (member_entry,) = bars.pop("parts"), members.pop("parts")
    dates = "from 2021-03-01 to 2021-03-02"
    assert bars == {"series": [BAR_HASH], "files": 1, "prices": "raw", "covers": f"1 stock {dates}"}
    assert members == {"series": [MEMBER_HASH], "universe": "mine", "covers": f"1 stock in mine {dates}"}
    assert orders == {"covers": "2 stocks on 2024-01-02"}
    assert list(member_entry) == ["file", "crc32", "rows"]
    assert bar_entry == {
        "file": imports[0]["files"][0],
        "crc32": bar_entry["crc32"],
        "rows": 2,
        "first": "2021-03-01",
        "last": "2021-03-02",
        "table": "stocks",
        "layout": "plain_bars",
        "numbers": ["adj_factor", "close"],
        "texts": ["industry"],
        "basis": "raw",
        "one_base": True,
        "snapshot": False,
    }


def test_manifest_and_schema_round_trip_through_json(zoo):
    stored = read_manifest_json(zoo)
    del stored["format"]
    assert Manifest.from_json(stored).to_json() == stored
    schema = SegmentSchema("indexes", "mine", ("close",), ("name",), "chart", False, True)
    assert SegmentSchema.from_json(json.loads(json.dumps(schema.to_json()))) == schema


def test_manifest_with_unknown_key_is_rejected(zoo):
    stored = read_manifest_json(zoo)
    stored["imports"][0]["created_at"] = stored["imports"][0]["at"]
    (zoo.workspace.root / "workspace.json").write_text(json.dumps(stored))
    with pytest.raises(fz.FactorzooError, match="created_at"):
        zoo.workspace.read_manifest()


def test_data_files_have_stored_names_and_columns(zoo):
    expected = [
        (r"bars/[0-9a-f]{32}\.parquet", ["date", "asset", "series", "adj_factor", "close", "industry"]),
        (r"members/[0-9a-f]{32}\.parquet", ["asset", "start", "end", "series"]),
        (r"orders/2024-01-02\.[0-9a-f]{24}\.parquet", ["time", "side", "price", "qty"]),
    ]
    names = [name for record in zoo.workspace.read_manifest().imports for name in record.files]
    for name, (pattern, columns) in zip(names, expected, strict=True):
        assert re.fullmatch(pattern, name)
        assert pq.read_schema(zoo.workspace.root / name).names == columns
    assert {b"stocks", b"stocks_crc32"} <= pq.read_metadata(zoo.workspace.root / names[-1]).metadata.keys()


def test_lock_files_have_stored_names(zoo, monkeypatch):
    lock_paths = []
    original_acquire = FileLock.acquire

    def record_acquire(lock, **options):
        lock_paths.append(Path(lock.lock_file).relative_to(zoo.workspace.root).as_posix())
        return original_acquire(lock, **options)

    monkeypatch.setattr(FileLock, "acquire", record_acquire)
    with zoo.workspace.edit_manifest():
        pass
    with StagingDirectory(zoo.workspace) as staging_directory:
        directory_name = staging_directory.create_file_path().parent.name
    assert set(lock_paths) == {"locks/ledger.lock", "locks/incoming.lock", f"incoming/{directory_name}/alive"}


def test_temporary_file_of_killed_write_is_deleted_as_orphan(zoo):
    with fz.replacing(zoo.workspace.root / "bars" / "mine.txt") as temporary_path:
        temporary_path.write_text("data")
    temporary_path.write_text("left by a killed process")
    delete_orphan_files(zoo.workspace)
    assert not temporary_path.exists()
    assert (zoo.workspace.root / "bars" / "mine.txt").exists()
