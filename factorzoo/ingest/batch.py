"""A batch of source files, and the operations on its rows that table kinds share."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from factorzoo._utils.errors import FactorzooError
from factorzoo.files import Account, Source, factorize, parse_symbols
from factorzoo.protocols import ImportOptions

# Alternative codes of the SSE Composite, CSI 300, CSI 500 and CSI 1000.
_INDEX_CODE_ALIASES = {"999999": "000001", "399300": "000300", "399905": "000905", "399852": "000852"}

# The source hash is stored in the workspace. Any change to it makes imported files look new.
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # odd: 2**64 divided by the golden ratio
_HASH_SHIFT = np.uint64(29)
_DISCARDED_HASH_BITS = 12  # the remaining 52 are exact in a float64, and so in JSON
_TEXT_DIGEST_BYTES = 6  # likewise exact in a float64
_HASH_CHUNK_ROWS = 1 << 15  # fits in the CPU cache


@dataclass
class Batch:
    """Source files of one layout that are read together. A row's ``file`` is an index into `sources`."""

    layout: str
    sources: Sequence[Source]
    options: ImportOptions
    account: Account

    def create_row_error(self, rows: pl.DataFrame, cause: str) -> FactorzooError:
        """Return an error that gives the file and line of the first of `rows`."""
        source = self.sources[rows["file"][0]]
        return FactorzooError(f"{format_location(source.name, rows['line'][0])}: {cause}")

    def split_by_security_kind(self, rows: pl.DataFrame, *security_kinds: str) -> list[pl.DataFrame]:
        """Return the rows of each of `security_kinds`, with ``asset`` as a six-digit integer.

        All other rows are counted as skipped.
        """
        unique_assets, asset_indices = factorize(rows["asset"])
        symbols = parse_symbols(unique_assets)
        codes = [_to_code(symbol) if symbol else None for symbol in symbols["asset"]]
        rows = rows.with_columns(pl.Series("asset", codes, pl.Int32).gather(asset_indices))
        if symbols["kind"].eq_missing(security_kinds[0]).all() and not asset_indices.has_nulls():
            return [rows, *(rows.clear() for _ in security_kinds[1:])]
        row_kinds = symbols["kind"].gather(asset_indices)
        for kind, row_count in row_kinds.value_counts(sort=True).iter_rows():
            if kind not in security_kinds:
                self.account.skipped[kind or "not a stock code"] += row_count
        return [rows.filter(row_kinds == kind) for kind in security_kinds]

    def compute_source_hashes(self, rows: pl.DataFrame) -> list[int]:
        """Return a hash per source of the layout name, the column names and its `rows` in any order."""
        names = sorted(set(rows.columns) - {"file", "line"})
        seed = int.from_bytes(hashlib.sha256(repr((self.layout, names)).encode()).digest()[:8])
        hash_sums = np.zeros(len(self.sources), np.uint64)
        numeric_rows = pl.DataFrame([rows["file"], *(_to_numeric(rows[name]) for name in names)])
        for chunk in numeric_rows.iter_slices(_HASH_CHUNK_ROWS):
            file_indices, *columns = chunk.get_columns()
            row_hashes = np.full(chunk.height, seed, np.uint64)
            for column in columns:
                filled = column.fill_null(-1) if column.has_nulls() else column
                # One xor-multiply-xorshift round per column, on the bits of the value as a float64.
                row_hashes ^= filled.to_numpy().astype(np.float64, copy=False).view(np.uint64)
                row_hashes *= _HASH_MULTIPLIER
                row_hashes ^= row_hashes >> _HASH_SHIFT
            np.add.at(hash_sums, file_indices.to_numpy(), row_hashes * _HASH_MULTIPLIER)
        return [int(hash_sum) >> _DISCARDED_HASH_BITS for hash_sum in hash_sums]


def format_location(source_name: str, line: int | None) -> str:
    return source_name if line is None else f"{source_name}, line {line}"


def _to_code(symbol: str) -> int:
    digits = symbol[:6]
    return int(_INDEX_CODE_ALIASES.get(digits, digits))


def _to_numeric(column: pl.Series) -> pl.Series:
    """Convert `column` to numbers for hashing. Text becomes a prefix of its SHA-256 digest."""
    if column.dtype == pl.Boolean:
        return column.cast(pl.Int8)
    if column.dtype.is_numeric() or column.dtype == pl.Date:
        return column.to_physical()
    enum_type = column.dtype
    if not isinstance(enum_type, pl.Enum):
        enum_type = pl.Enum(column.unique().drop_nulls())
        column = column.cast(enum_type)
    digests = [
        int.from_bytes(hashlib.sha256(text.encode()).digest()[:_TEXT_DIGEST_BYTES])
        for text in enum_type.categories
    ]
    return pl.Series(column.name, digests, pl.Float64).gather(column.to_physical())
