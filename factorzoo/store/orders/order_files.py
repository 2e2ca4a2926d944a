"""The format of an order file: one import's orders of one day, as Parquet.

The columns are ``time, side, price, qty`` as in an `OrderBatch`, sorted by stock, and a row group contains
whole stocks. The footer key ``stocks`` lists each group's stocks as ``[asset, order count, first time,
last time]``.
"""

import hashlib
import json
import os
import zlib
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from factorzoo._utils.errors import FactorzooError
from factorzoo.protocols.order_batch import OrderBatch
from factorzoo.store.data_files import parse_daily_file_date

if TYPE_CHECKING:
    import pyarrow as pa
    import pyarrow.parquet as pq

type OrderColumns = dict[str, NDArray[Any]]

COLUMN_TYPES = {"time": "int32", "side": "int8", "price": "int32", "qty": "int64"}
# These take 5 bytes per order on real data. Dictionary encoding is slower to write, and zstd to read.
_COLUMN_ENCODINGS = {
    "time": "DELTA_BINARY_PACKED",
    "side": "DELTA_BINARY_PACKED",
    "price": "BYTE_STREAM_SPLIT",
    "qty": "BYTE_STREAM_SPLIT",
}
_COLUMN_COMPRESSION = {"time": "none", "side": "none", "price": "lz4", "qty": "lz4"}


class CorruptOrderFileError(FactorzooError):
    """An order file is missing, or fails its checksums."""


class Fragment(NamedTuple):
    """One stock's row range in one row group of an order file."""

    path: str
    row_group: int
    start: int
    stop: int
    first_time: int
    last_time: int

    @property
    def row_group_key(self) -> tuple[str, int]:
        return self.path, self.row_group


def write_order_file(path: Path, batches: Iterable[OrderBatch]) -> str:
    """Write each of one day's `batches` as a row group, and sync the file. Return its SHA-256 digest.

    Every stock in a batch must have at least one order.
    """
    import pyarrow as pa
    import pyarrow.parquet as pq

    schema = pa.schema([pa.field(name, dtype, nullable=False) for name, dtype in COLUMN_TYPES.items()])
    writer = pq.ParquetWriter(
        str(path),
        schema,
        compression=_COLUMN_COMPRESSION,
        use_dictionary=False,
        column_encoding=_COLUMN_ENCODINGS,
        write_statistics=False,
        write_page_checksum=True,
        write_batch_size=1 << 13,
    )
    stocks_by_row_group: list[list[tuple[str, int, int, int]]] = []
    digest = hashlib.sha256()
    pending_syncs: list[Future[None]] = []
    with path.open("r+b", buffering=0) as stream, ThreadPoolExecutor(1) as sync_executor:

        def hash_and_sync() -> None:
            digest.update(stream.read())
            os.fsync(stream.fileno())

        with writer:
            for batch in batches:
                if stocks_by_row_group:  # sync the previous row group while this one is encoded
                    pending_syncs.append(sync_executor.submit(hash_and_sync))
                record_batch = _to_record_batch(batch, schema)
                writer.write_batch(record_batch, row_group_size=record_batch.num_rows)
                stocks_by_row_group.append(_summarize_stocks(batch))
            stock_index = json.dumps(stocks_by_row_group, separators=(",", ":")).encode()
            writer.add_key_value_metadata(
                {"stocks": stock_index, "stocks_crc32": str(zlib.crc32(stock_index))}
            )
        for sync in pending_syncs:
            sync.result()
        hash_and_sync()
    return digest.hexdigest()


def _to_record_batch(batch: OrderBatch, schema: pa.Schema) -> pa.RecordBatch:
    """Wrap the columns of `batch` without a copy. `pa.array` would import pandas."""
    import pyarrow as pa

    row_count = int(batch.offsets[-1])
    arrays = [
        pa.Array.from_buffers(field.type, row_count, [None, pa.py_buffer(batch.columns[field.name].data)])
        for field in schema
    ]
    return pa.RecordBatch.from_arrays(arrays, schema=schema)


def _summarize_stocks(batch: OrderBatch) -> list[tuple[str, int, int, int]]:
    """Return the footer's entry for each stock of `batch`."""
    order_counts = np.diff(batch.offsets).tolist()
    first_times = np.minimum.reduceat(batch.time, batch.offsets[:-1]).tolist()
    last_times = np.maximum.reduceat(batch.time, batch.offsets[:-1]).tolist()
    return list(zip(batch.assets, order_counts, first_times, last_times, strict=True))


def read_fragments(path: str) -> Iterator[tuple[str, Fragment]]:
    """Yield each asset in the file's footer with its fragment."""
    with _translate_read_errors(path):
        metadata = _get_footer(path).metadata
        if str(zlib.crc32(metadata[b"stocks"])).encode() != metadata[b"stocks_crc32"]:
            raise ValueError("the footer key 'stocks' fails its checksum")
    for row_group, stocks in enumerate(json.loads(metadata[b"stocks"])):
        start = 0
        for asset, order_count, first_time, last_time in stocks:
            yield asset, Fragment(path, row_group, start, start + order_count, first_time, last_time)
            start += order_count


def read_row_group(path: str, row_group: int, columns: Collection[str]) -> OrderColumns:
    """Read `columns` of one row group, verifying the page checksums."""
    import pyarrow.parquet as pq

    with _translate_read_errors(path):
        footer = _get_footer(path)
        with pq.ParquetFile(path, metadata=footer, page_checksum_verification=True, pre_buffer=False) as file:
            table = file.read_row_group(row_group, columns=list(columns), use_threads=False)
        row_count = footer.row_group(row_group).num_rows
        arrays = {}
        for name in columns:
            (values,) = table[name].chunks
            if str(values.type) != COLUMN_TYPES[name] or len(values) != row_count or values.null_count:
                raise ValueError(f"the column {name!r} is incomplete")
            _validity_buffer, data_buffer = values.buffers()
            arrays[name] = np.frombuffer(data_buffer, COLUMN_TYPES[name], row_count)
        return arrays


def _get_footer(path: str) -> pq.FileMetaData:
    file_status = Path(path).stat()
    return _read_footer(path, file_status.st_mtime_ns, file_status.st_size)


@lru_cache(maxsize=32)
def _read_footer(path: str, _modified_at: int, _size: int) -> pq.FileMetaData:
    """Parse the footer. The unused arguments invalidate the cache when the file changes."""
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        return file.metadata


@contextmanager
def _translate_read_errors(path: str) -> Iterator[None]:
    try:
        yield
    except PermissionError, MemoryError:
        raise
    except Exception as error:  # Arrow raises many exception types for a corrupt footer
        state = "missing" if isinstance(error, FileNotFoundError) else "corrupt"
        raise CorruptOrderFileError(
            f"The stored orders of {parse_daily_file_date(Path(path).name)} are {state} ({path}). Import "
            "that day's files again to repair them, or undo their import with `factorzoo remove`."
        ) from error
