"""The stages that all data kinds share, and the addition of a new kind."""

import hashlib
import sys
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest

import factorzoo as fz
from factorzoo.files import Account, Source
from factorzoo.ingest.batch import Batch
from factorzoo.ingest.daily_commit import DailyImport, StagedDailyFile
from factorzoo.ingest.layouts import TABLE_FILE_POLICY, FilePolicy, get_intraday_ignore_reason
from factorzoo.ingest.pipeline import import_files
from factorzoo.ingest.table_commit import TableImport, WrittenTables
from factorzoo.store.data_files import write_table_file
from factorzoo.store.data_kinds import DATA_KINDS, DataKind, StorageForm
from factorzoo.testing import orders_frame
from tests.ingest.bars.helpers import make_bars
from tests.ingest.orders.helpers import DAY, SHENZHEN, simulate_batch, write_csv, write_lines

KIND_NAME = "dividend_events"


class EventReader:
    kind = KIND_NAME

    def recognises(self, source):
        return source.filename.endswith(".csv")

    def read(self, source, options, account):
        yield pl.read_csv(source.read())


class TableEventImporter:
    """A minimal kind that is stored as tables."""

    file_policy = TABLE_FILE_POLICY

    def __init__(self, context):
        self.settings = {}
        self._report = context.report
        self._names, self._rows = {}, {}

    def validate_batch(self, batch, frames):
        (rows,) = frames
        return batch, rows, batch.compute_source_hashes(rows)[0]

    def add_result(self, result):
        batch, rows, source_hash = result
        self._report.files[batch.sources[0].name] = batch.layout
        self._names[source_hash] = batch.sources[0].name
        self._rows[source_hash] = rows.with_columns(series=source_hash)

    def finish_validation(self):
        return TableImport(self, self._names)

    def get_related_imports(self, manifest):
        return manifest.get_imports(KIND_NAME)

    def report_changes(self, workspace, manifest, source_hashes):
        pass

    def write_tables(self, workspace, source_hashes):
        rows = pl.concat(self._rows[source_hash] for source_hash in source_hashes)
        return WrittenTables([write_table_file(workspace, KIND_NAME, rows)], "", {})


class DailyEventImporter:
    """A minimal kind that is stored as daily files."""

    file_policy = FilePolicy(is_streamed=True, get_ignore_reason=get_intraday_ignore_reason)

    def __init__(self, context):
        self._context = context
        self._staged_files = []

    def validate_batch(self, batch, frames):
        path = self._context.staging_directory.create_file_path()
        pl.concat(frames).write_parquet(path)
        return StagedDailyFile(
            DAY, path, hashlib.sha256(path.read_bytes()).hexdigest(), [batch.sources[0].name]
        )

    def add_result(self, staged_file):
        self._context.report.files |= dict.fromkeys(staged_file.source_names, "events")
        self._staged_files.append(staged_file)

    def finish_validation(self):
        return DailyImport(self._staged_files, lambda day, stored_paths, new_path: ["replaced"])


@pytest.mark.parametrize(
    ("storage_form", "importer"),
    [(StorageForm.TABLES, TableEventImporter), (StorageForm.DAILY_FILES, DailyEventImporter)],
)
def test_new_kind_needs_only_package_and_table_row(zoo, tmp_path, monkeypatch, storage_form, importer):
    monkeypatch.setitem(DATA_KINDS, KIND_NAME, DataKind(KIND_NAME, storage_form))
    module = SimpleNamespace(create_importer=importer)
    monkeypatch.setitem(sys.modules, f"factorzoo.ingest.{KIND_NAME}.importer", module)
    path = write_lines(tmp_path / "events.csv", "asset,dividend", "600000.SH,0.5")
    data_directory = zoo.workspace.root / KIND_NAME

    def import_events():
        return import_files(KIND_NAME, zoo.workspace, {"events": EventReader()}, path, fz.ImportOptions())

    assert import_events().number == 1
    assert "unchanged" in str(import_events())
    (data_file,) = data_directory.iterdir()
    data_file.write_bytes(b"corrupt")
    assert import_events().repaired
    assert f"{KIND_NAME}  events.csv" in str(zoo.status())
    assert f"({KIND_NAME} from" in zoo.remove("events.csv")
    assert not list(data_directory.iterdir())

    write_lines(tmp_path / "other" / KIND_NAME / "mine.txt", "a user's file")
    with pytest.raises(fz.FactorzooError, match=f"has files in {KIND_NAME}/"):
        fz.Zoo(tmp_path / "other").workspace.read_manifest()


@pytest.mark.parametrize(
    ("name", "is_ignored_by_bars", "is_ignored_by_orders"),
    [
        ("notes.md", True, True),
        ("README.txt", False, True),
        ("data.xyz", True, False),
        ("x.csv", False, False),
    ],
)
def test_unrecognised_file_in_directory_is_ignored_or_rejected_by_kind(
    zoo, tmp_path, name, is_ignored_by_bars, is_ignored_by_orders
):
    cases = [
        (zoo.import_bars, pl.from_pandas(make_bars([10, 11])), is_ignored_by_bars),
        (zoo.import_orders, orders_frame(simulate_batch(SHENZHEN, 10)), is_ignored_by_orders),
    ]
    for import_method, valid_rows, is_ignored in cases:
        directory = tmp_path / import_method.__name__
        write_csv(directory / "valid.csv", valid_rows)
        path = write_lines(directory / name, "when,what", "1,2")
        if is_ignored:
            assert f"Ignored {path.as_posix()}: not a data file" in str(import_method(directory))
        else:
            with pytest.raises(fz.ImportRefusedError, match="no known layout") as raised:
                import_method(directory)
            assert raised.value.report.number is not None
        with pytest.raises(fz.ImportRefusedError, match="no known layout"):
            import_method(path)


@pytest.mark.parametrize("seed", range(3))
def test_source_hash_depends_on_values_but_not_on_row_order_or_batching(seed):
    rng = np.random.default_rng(seed)
    rows = pl.DataFrame(
        {"file": rng.integers(0, 2, 200), "close": rng.random(200), "industry": rng.choice(["a", "b"], 200)}
    )

    def compute_hashes(frame):
        sources = [Source(name, b"") for name in ("first.csv", "second.csv")]
        return Batch("plain_bars", sources, fz.ImportOptions(), Account()).compute_source_hashes(frame)

    expected = compute_hashes(rows)
    assert compute_hashes(rows.sample(fraction=1, shuffle=True, seed=seed)) == expected
    assert compute_hashes(rows.filter(file=1).with_columns(file=0))[0] == expected[1]
    assert set(compute_hashes(rows.with_columns(pl.col("close") + 1e-9))).isdisjoint(expected)
