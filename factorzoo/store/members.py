"""Index membership on disk.

Each import has one table file, with the columns ``asset, start, end, series``; ``series`` is the source
hash. The import's ``detail`` names the ``universe``.
"""

from typing import TYPE_CHECKING

from factorzoo.store.data_files import verify_table_file
from factorzoo.store.manifest import ImportRecord, Manifest
from factorzoo.store.membership import MembershipIntervals
from factorzoo.store.workspace import Workspace

if TYPE_CHECKING:
    import polars as pl


def get_universe_names(manifest: Manifest) -> list[str]:
    """Return the universes that have imported members, sorted."""
    return sorted({record.detail["universe"] for record in manifest.get_imports("members")})


def get_universe_imports(manifest: Manifest, universe: str) -> list[ImportRecord]:
    """Return the imports of `universe`, oldest first."""
    return [record for record in manifest.get_imports("members") if record.detail["universe"] == universe]


def load_intervals(workspace: Workspace, manifest: Manifest, universe: str) -> list[MembershipIntervals]:
    """Load the rows of each import of `universe`, oldest first."""
    import polars as pl

    intervals = []
    for record in get_universe_imports(manifest, universe):
        path = verify_table_file(workspace, record, record.table_files[0])
        rows = pl.read_parquet(path, glob=False, hive_partitioning=False)
        intervals.append(to_intervals(rows.filter(pl.col("series").is_in(record.source_hashes))))
    return intervals


def to_intervals(rows: pl.DataFrame) -> MembershipIntervals:
    """Convert the columns ``asset``, ``start`` and ``end`` to arrays."""
    codes = rows["asset"].cast(int).to_numpy()
    return MembershipIntervals(codes, rows["start"].to_numpy(), rows["end"].to_numpy())
