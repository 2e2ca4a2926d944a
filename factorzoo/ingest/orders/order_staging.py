"""Validate a reader's frames, and pack their rows into chunks grouped by day and stock."""

import datetime as dt
from dataclasses import dataclass, field
from functools import lru_cache

import numpy as np
import polars as pl

from factorzoo._utils.arrays import Bools, Ints, read_only
from factorzoo._utils.errors import FactorzooError
from factorzoo.files import Account, filter_stocks
from factorzoo.ingest.orders import order_kernels as kernels
from factorzoo.ingest.orders.order_kernels import WORD_COUNTS, Array, RowKind
from factorzoo.ingest.spill_buffer import RowLoader, SpillBuffer
from factorzoo.market import parse_symbol

_EPOCH = dt.date(1970, 1, 1)
_NANOSECONDS_PER_MILLISECOND = 1_000_000
_MIN_TYPICAL_PRICE, _MAX_TYPICAL_PRICE = 0.05, 5_000  # yuan
_PRICE_SAMPLE_SIZE = 500
_MAX_SLOTS_PER_ROW = 4
_ERROR_MESSAGES = {
    kernels.INVALID_TIME: "the time is missing, or not in China's trading day. Check the column and "
    "its format.",
    kernels.INVALID_SIDE: "the side is neither a buy nor a sell. Correct it.",
    kernels.INVALID_PRICE: "the price is negative, or a trade has none. Correct it.",
    kernels.INVALID_QUANTITY: f"the quantity is missing, negative or over {kernels.MAX_QUANTITY:,}. Correct "
    "it, or download the file again if it is truncated.",
    kernels.INVALID_NUMBER: "the order number is missing or 0, so the exchange's sequence is unknown. Use "
    "the column with the exchange's order number, or download the file again if it is truncated.",
}


@dataclass(eq=False)
class OrderChunk:
    """One frame's packed rows of one day, sorted by stock."""

    day: dt.date
    kind: RowKind
    codes: Ints
    """The stocks' six-digit codes, ascending."""
    offsets: Ints
    """The stock ``codes[i]`` has the rows from ``offsets[i]`` to ``offsets[i + 1]`` of `load_rows`."""
    load_rows: RowLoader

    @property
    def row_count(self) -> int:
        return int(self.offsets[-1] - self.offsets[0])


@dataclass(eq=False)
class StagedFile:
    """A source file whose rows are read and not yet stored."""

    name: str
    layout: str
    account: Account
    location_unit: str
    """``line`` or ``row``."""
    chunks: list[OrderChunk] = field(default_factory=list)
    days: set[dt.date] = field(default_factory=set)
    has_orders: bool = False
    has_trades: bool = False
    """Whether the reader yielded a frame of trades, even an empty one. Likewise `has_orders`."""

    @property
    def directory(self) -> str:
        return self.name.rpartition("/")[0]

    def format_location(self, line: int) -> str:
        return f"{self.name}, {self.location_unit} {line}"


def is_shanghai(codes: Ints) -> Bools:
    """Return which of the A-share `codes` are listed in Shanghai: exactly those that start with 6."""
    return np.asarray(codes // 100_000 == 6)


class FrameStager:
    """Adds the frames of one source file to its `StagedFile`."""

    def __init__(self, file: StagedFile, buffer: SpillBuffer, *, as_published: bool) -> None:
        self._file = file
        self._buffer = buffer
        self._as_published = as_published
        self._input_row_count = 0
        self._cached_categories: pl.Series | None = None
        self._cached_codes: Ints = np.empty(0, np.int64)
        self.staged_row_count = 0

    def stage_frame(self, frame: pl.DataFrame) -> None:
        """Validate `frame`, count the rows that are skipped, and append the rest to the file's chunks."""
        file = self._file
        kind = self._detect_row_kind(frame)
        if kind is RowKind.TRADE:
            file.has_trades = True
        else:
            file.has_orders = True
        if "line" not in frame.columns:
            file.location_unit = "row"
            frame = frame.with_row_index("line", self._input_row_count + 1)
        self._input_row_count += frame.height
        if frame.is_empty():
            return
        frame, codes = self._select_stocks(frame)
        if kind is RowKind.TRADE:
            frame = self._select_needed_trades(frame, codes)
        if frame.height:
            self._pack_frame(frame, codes, kind)

    def _detect_row_kind(self, frame: pl.DataFrame) -> RowKind:
        """Return the kind of the rows, and check that `frame` has the columns of that kind."""
        columns = frame.columns
        if "buy_number" in columns:
            kind = RowKind.TRADE
        elif "number" in columns:
            kind = RowKind.NUMBERED_ORDER
        else:
            kind = RowKind.PLAIN_ORDER
        required = [
            "date",
            "asset",
            "time",
            "price",
            "qty",
            "sell_number" if kind is RowKind.TRADE else "side",
        ]
        missing = [name for name in required if name not in columns]
        if missing:
            raise FactorzooError(
                f"{self._file.name}: the layout {self._file.layout!r} returned no column {missing[0]!r}. Its "
                f"reader must yield {', '.join(required)}."
            )
        return kind

    def _select_stocks(self, frame: pl.DataFrame) -> tuple[pl.DataFrame, Ints]:
        """Return the rows of A shares, with ``asset`` as an enum, and the code of each of its categories."""
        assets = frame["asset"]
        if isinstance(assets.dtype, pl.Enum) and not assets.has_nulls():
            codes = self._get_category_codes(assets)
            if (codes >= 0).all():
                return frame, codes
        frame = filter_stocks(frame, self._file.account)
        return frame, self._get_category_codes(frame["asset"])

    def _get_category_codes(self, assets: pl.Series) -> Ints:
        """Parse the categories of the enum `assets`, which consecutive frames usually share."""
        assert isinstance(assets.dtype, pl.Enum)
        categories = assets.dtype.categories
        if self._cached_categories is None or not self._cached_categories.equals(categories):
            self._cached_categories = categories
            self._cached_codes = np.fromiter(map(_parse_stock_code, categories.to_list()), np.int64)
        return self._cached_codes

    def _select_needed_trades(self, frame: pl.DataFrame, codes: Ints) -> pl.DataFrame:
        """Keep only the trades from which orders are restored: those of Shanghai."""
        is_needed = is_shanghai(codes)
        if self._as_published or not is_needed.any():
            needed_rows = frame.clear()
        elif is_needed.all():
            return frame
        else:
            needed_rows = frame.filter(is_needed[frame["asset"].to_physical().to_numpy()])
        self._file.account.skipped["trades that are not needed"] += frame.height - needed_rows.height
        return needed_rows

    def _pack_frame(self, frame: pl.DataFrame, codes: Ints, kind: RowKind) -> None:
        file = self._file
        lines = _to_array(frame, "line", pl.Int64)
        time, side, price, quantity, number, sell_number = _to_kernel_columns(frame, kind)
        if frame["date"].dtype != pl.Date or frame["date"].has_nulls():
            row = frame["date"].is_null().arg_max() or 0
            raise FactorzooError(f"{file.format_location(lines[row])}: the date is missing. Fill it in.")
        self._check_price_unit(price, lines)

        slots, slot_days, slot_codes = _assign_slots(frame, codes)
        slot_counts = np.zeros(len(slot_codes), np.int64)
        is_trade, has_number = kind is RowKind.TRADE, kind is not RowKind.PLAIN_ORDER
        inputs = (is_trade, has_number, slots, time, side, price, quantity, number, sell_number)
        error, row, counters = kernels.validate_rows(*inputs, slot_counts)
        if error != kernels.NO_ERROR:
            raise FactorzooError(f"{file.format_location(lines[row])}: {_ERROR_MESSAGES[error]}")
        file.account.skipped["after 15:00"] += int(counters[kernels.AFTER_CLOSE])
        file.account.skipped["for no shares"] += int(counters[kernels.ZERO_QUANTITY])
        file.account.nullified["with a price over 214,748 yuan"] += int(counters[kernels.EXCESSIVE_PRICE])

        slot_starts = np.cumsum(slot_counts) - slot_counts
        rows = np.empty((slot_counts.sum(), WORD_COUNTS[kind]), np.int64)
        kernels.pack_rows(*inputs, lines, slot_starts.copy(), rows)
        if not len(rows):
            return
        self.staged_row_count += len(rows)
        load_rows = self._buffer.store_rows(rows)
        used_slots = np.flatnonzero(slot_counts)
        for day_slots in np.split(used_slots, np.flatnonzero(np.diff(slot_days[used_slots])) + 1):
            day = _EPOCH + dt.timedelta(int(slot_days[day_slots[0]]))
            last_slot = day_slots[-1]
            offsets = np.append(slot_starts[day_slots], slot_starts[last_slot] + slot_counts[last_slot])
            file.chunks.append(OrderChunk(day, kind, slot_codes[day_slots], offsets, load_rows))
            file.days.add(day)

    def _check_price_unit(self, prices: Array, lines: Ints) -> None:
        """Reject the file if most of a sample of `prices` cannot be in yuan."""
        step = max(len(prices) // _PRICE_SAMPLE_SIZE, 1)
        sample_rows = np.flatnonzero(prices[::step] > 0) * step
        sample = prices[sample_rows]
        is_implausible = (sample < _MIN_TYPICAL_PRICE) | (sample > _MAX_TYPICAL_PRICE)
        if 2 * is_implausible.sum() > len(sample):
            row = sample_rows[is_implausible.argmax()]
            raise FactorzooError(
                f"{self._file.format_location(lines[row])}: the layout {self._file.layout!r} reads this "
                f"price as {prices[row]:,.6g} yuan, and most prices are outside {_MIN_TYPICAL_PRICE} to "
                f"{_MAX_TYPICAL_PRICE:,} yuan. Convert the prices, or describe the file as a layout with the "
                "right `price_scale`."
            )


@lru_cache(maxsize=1 << 15)
def _parse_stock_code(asset: str) -> int:
    """Return the six-digit code, or -1 unless `asset` is an A share in the normal form ``600000.SH``."""
    return int(asset[:6]) if parse_symbol(asset) == (asset, "stock") else -1


def _to_array(frame: pl.DataFrame, name: str, dtype: type[pl.DataType]) -> Array:
    """Convert a column for the kernels. A missing integer becomes -1, and a time becomes milliseconds."""
    values = frame.get_column(name)
    if values.dtype == pl.Time:
        values = values.to_physical() // _NANOSECONDS_PER_MILLISECOND
    if values.dtype != dtype:
        values = values.cast(dtype, strict=False)
    if values.has_nulls() and dtype != pl.Float64:
        values = values.fill_null(-1)
    return read_only(values.to_numpy())  # always read-only, so that Numba compiles one signature


def _to_kernel_columns(frame: pl.DataFrame, kind: RowKind) -> tuple[Array, Array, Array, Array, Array, Array]:
    """Return time, side, price, quantity, number and sell number. Those that `kind` lacks are empty."""
    side: Array = read_only(np.zeros(0, np.int8))
    number = sell_number = read_only(np.zeros(0, np.int64))
    if kind is RowKind.TRADE:
        number = _to_array(frame, "buy_number", pl.Int64)
        sell_number = _to_array(frame, "sell_number", pl.Int64)
    else:
        side = _to_array(frame, "side", pl.Int8)
        if kind is RowKind.NUMBERED_ORDER:
            number = _to_array(frame, "number", pl.Int64)
    time, price = _to_array(frame, "time", pl.Int32), _to_array(frame, "price", pl.Float64)
    return time, side, price, _to_array(frame, "qty", pl.Int64), number, sell_number


def _assign_slots(frame: pl.DataFrame, codes: Ints) -> tuple[Array, Ints, Ints]:
    """Number the (day, stock) pairs in ascending order. A pair's number is its *slot*.

    Return each row's slot, and each slot's day since 1970 and code. Some slots may have no rows.
    """
    stock_indices = frame["asset"].to_physical().to_numpy().astype(np.int32)
    if (np.diff(codes) < 0).any():
        code_ranks = np.argsort(np.argsort(codes)).astype(np.int32)
        stock_indices, codes = code_ranks[stock_indices], np.sort(codes)
    days = frame["date"].cast(pl.Int32).to_numpy()
    first_day, last_day = int(days.min()), int(days.max())
    if first_day == last_day:
        return stock_indices, np.full(len(codes), first_day), codes
    row_keys = (days - first_day).astype(np.int64) * len(codes) + stock_indices
    key_count = (last_day - first_day + 1) * len(codes)
    if key_count > _MAX_SLOTS_PER_ROW * len(row_keys):
        slot_keys, slots = np.unique(row_keys, return_inverse=True)
    else:
        slot_keys, slots = np.arange(key_count), row_keys
    return slots.astype(np.int32), first_day + slot_keys // len(codes), codes[slot_keys % len(codes)]
