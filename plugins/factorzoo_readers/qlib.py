"""The reader of Qlib's binary bars."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

import factorzoo as fz
from factorzoo import files
from factorzoo.files import Account, Source
from factorzoo_readers.adjustment import recover_raw_prices

if TYPE_CHECKING:
    import polars as pl

_FIELDS = ("open", "high", "low", "close", "volume", "factor")
_CALENDAR_PATH = "calendars/day.txt"
_METADATA_FILE = re.compile(r"(?:(.*)/)?(calendars/day(?:_future)?|instruments/[^/]+)\.txt")
_VALUE_DTYPE = np.dtype("<f4")
_STOCKS_PER_BATCH = 200
_ADJUSTED_VOLUME_NOTE = (
    "Qlib's adjusted volumes were multiplied by the factor and read as shares. Some dumps contain lots."
)


class _StockDirectory(Source):
    """One stock's field files, and the calendar to which their indices refer."""

    def __init__(self, name: str, calendar: Source | None) -> None:
        super().__init__(name, b"", is_explicit=False)
        self.calendar = calendar
        self.field_files: dict[str, Source] = {}


class QlibFolder:
    """Qlib's features/<symbol>/<field>.day.bin, with calendars/day.txt. Raw prices are price / factor.

    Integer volumes are read as shares. Other volumes are assumed to be divided by the factor, as Qlib's
    tools write them.
    """

    kind: Literal["bars"] = "bars"

    def recognises(self, source: Source, /) -> bool:
        if source.name.endswith(".day.bin"):
            return True
        return not source.is_explicit and _METADATA_FILE.fullmatch(source.name) is not None

    def read(self, source: Source, options: fz.ImportOptions, account: Account, /) -> Iterable[pl.DataFrame]:
        return [self.read_batch(batch, options, account).drop("file") for batch in self.batches([source])]

    def batches(self, sources: Sequence[Source], /) -> Iterator[Sequence[Source]]:
        """Combine the field files into one source per stock, and group those."""
        calendars_by_root = {
            source.name.removesuffix(_CALENDAR_PATH): source
            for source in sources
            if source.name.endswith(_CALENDAR_PATH)
        }
        stocks: dict[str, _StockDirectory] = {}
        for source in sources:
            if _METADATA_FILE.fullmatch(source.name):
                continue
            directory = source.name.rpartition("/")[0]
            if directory not in stocks:
                root = directory.rpartition("features/")[0]
                calendar = calendars_by_root.get(root) or _find_calendar_on_disk(source)
                stocks[directory] = _StockDirectory(directory or source.name, calendar)
            field = source.filename.partition(".")[0].lower()
            stocks[directory].field_files[field] = source
        return batched(stocks.values(), _STOCKS_PER_BATCH, strict=False)

    def read_batch(
        self, sources: Sequence[Source], options: fz.ImportOptions, account: Account, /
    ) -> pl.DataFrame:
        import polars as pl

        frames = [
            _read_stock(source, account).with_columns(file=pl.lit(index, pl.UInt32))
            for index, source in enumerate(sources)
            if isinstance(source, _StockDirectory)
        ]
        rows = pl.concat(frames, how="diagonal").rechunk()
        assets = pl.Series("asset", [source.filename for source in sources]).gather(rows["file"])
        volumes = [rows["volume"]] if "volume" in rows else []  # already in shares
        return recover_raw_prices(rows.drop("volume", strict=False)).with_columns(assets, *volumes)


def _find_calendar_on_disk(field_file: Source) -> Source | None:
    """Return the calendar of the dump that contains `field_file`, for an import of one stock's directory."""
    if not isinstance(field_file.content, Path):
        return None
    parents = field_file.content.absolute().parents  # <symbol>, features, and the root of the dump
    if len(parents) < 3:
        return None
    path = parents[2] / _CALENDAR_PATH
    return Source(path.as_posix(), path) if path.is_file() else None


@lru_cache(maxsize=2)
def _parse_calendar(text: str, name: str) -> pl.Series:
    import polars as pl

    lines = pl.Series("date", text.splitlines(), pl.String)
    return files.parse_dates(lines, lambda row: f"{name}, line {row + 1}")


def _read_stock(stock: _StockDirectory, account: Account) -> pl.DataFrame:
    import polars as pl

    if stock.calendar is None or not {"close", "factor"} <= stock.field_files.keys():
        raise fz.FactorzooError(
            f"{stock.name} lacks close.day.bin, factor.day.bin or {_CALENDAR_PATH}. Import the whole Qlib "
            "directory, which contains calendars and features."
        )
    dates = _parse_calendar(stock.calendar.read_text(), stock.calendar.name)
    columns = {}
    date_ranges = set()
    for field in _FIELDS:
        if field not in stock.field_files:
            continue
        source = stock.field_files[field]
        start, values = _read_field(source, len(dates))
        date_ranges.add((start, len(values)))
        if len(date_ranges) > 1:
            raise _create_mismatch_error(source)
        columns["divisor" if field == "factor" else field] = values
    if "volume" in columns and (columns["volume"] % 1 > 0).any():
        columns["volume"] = np.round(columns["volume"] * columns["divisor"])
        if _ADJUSTED_VOLUME_NOTE not in account.notes:
            account.notes.append(_ADJUSTED_VOLUME_NOTE)
    return pl.DataFrame(columns, nan_to_null=True).hstack([dates.slice(*date_ranges.pop())])


def _read_field(source: Source, date_count: int) -> tuple[int, NDArray[np.float64]]:
    """Return the calendar index of the first value, with which the file starts, and the values."""
    data = source.read()
    if not data or len(data) % _VALUE_DTYPE.itemsize:
        raise _create_mismatch_error(source)
    numbers = np.frombuffer(data, _VALUE_DTYPE).astype(np.float64)
    start, values = float(numbers[0]), numbers[1:]
    if not (start.is_integer() and 0 <= start <= date_count - len(values)):
        raise _create_mismatch_error(source)
    return int(start), values


def _create_mismatch_error(source: Source) -> fz.FactorzooError:
    return fz.FactorzooError(
        f"{source.name} does not match the calendar or the stock's other fields, so a file is truncated or "
        "belongs to another dump. Copy the Qlib directory again."
    )
