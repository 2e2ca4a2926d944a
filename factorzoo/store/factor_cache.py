"""Intraday factors' daily values: a directory per data kind, a Parquet file per day, a column per method."""

import datetime as dt
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from factorzoo._utils.arrays import Floats
from factorzoo._utils.atomic import replacing
from factorzoo.store.workspace import Workspace

_READ_ERRORS = (OSError, ValueError, KeyError, TypeError, pa.ArrowException)


@dataclass(frozen=True)
class DayValues:
    """Some columns of one day, in the order of `assets`."""

    assets: Sequence[str]
    columns: Mapping[str, Floats]


class FactorCache:
    """The values computed from one `data_kind`, such as ``orders``.

    A column is valid only for the digest of the day's data, and the code fingerprint, that it was computed
    from. Everything here can be computed again, so a corrupt file is treated as a missing one.
    """

    def __init__(self, workspace: Workspace, data_kind: str) -> None:
        self._workspace = workspace
        self._directory = workspace.root / "values"
        if data_kind != "orders":  # format 1 keeps the orders' files directly in values/
            self._directory /= data_kind

    def read_fingerprints(self, day: dt.date, digest: str) -> dict[str, str]:
        """Return the code fingerprint of each column that is stored for this `digest` of `day`."""
        try:
            with pq.ParquetFile(self._get_path(day)) as file:
                return _read_footer_fingerprints(file, digest)
        except _READ_ERRORS:
            return {}

    def read_columns(self, day: dt.date, digest: str, fingerprints: Mapping[str, str]) -> DayValues | None:
        """Return the columns named in `fingerprints`, or None unless all of them are current and valid."""
        try:
            with pq.ParquetFile(self._get_path(day), page_checksum_verification=True) as file:
                stored = _read_footer_fingerprints(file, digest)
                if not stored or not fingerprints.items() <= stored.items():
                    return None
                table = file.read(["asset", *fingerprints], use_threads=False)
            return DayValues(
                table["asset"].to_pylist(), {name: table[name].to_numpy() for name in fingerprints}
            )
        except _READ_ERRORS:
            return None

    def write_columns(
        self, day: dt.date, digest: str, values: DayValues, fingerprints: Mapping[str, str]
    ) -> None:
        """Add the columns named in `fingerprints` to the day's other columns of the same `digest`."""
        with self._workspace.acquire_lock("values"):
            stored = self.read_fingerprints(day, digest)
            other_fingerprints = {name: value for name, value in stored.items() if name not in fingerprints}
            other_values = self.read_columns(day, digest, other_fingerprints) if other_fingerprints else None
            columns = {name: values.columns[name] for name in fingerprints}
            if other_values and list(other_values.assets) == list(values.assets):
                columns = {**other_values.columns, **columns}
                fingerprints = {**other_fingerprints, **fingerprints}
            table = pa.table(
                {"asset": pa.array(values.assets, pa.string()), **columns},
                metadata={"factorzoo": json.dumps({"digest": digest, "codes": dict(fingerprints)})},
            )
            with replacing(self._get_path(day)) as temporary_path:
                pq.write_table(
                    table,
                    temporary_path,
                    use_dictionary=False,
                    write_statistics=False,
                    write_page_checksum=True,
                )

    def _get_path(self, day: dt.date) -> Path:
        return self._directory / f"{day}.parquet"


def _read_footer_fingerprints(file: pq.ParquetFile, digest: str) -> dict[str, str]:
    footer = json.loads(file.metadata.metadata[b"factorzoo"])
    return dict(footer["codes"]) if footer["digest"] == digest else {}
