"""The reader of order files. A vendor's layout is its parameters: see ``order_layouts.yaml``."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field

import factorzoo as fz
from factorzoo.files import Account, Source, TimeFormat, describe_source
from factorzoo_readers.order_layout import (
    FieldColumns,
    NameList,
    OrderLayout,
    RowRules,
    SideCodes,
    TableParameters,
    TableSchema,
    map_side_codes,
)

if TYPE_CHECKING:
    import polars as pl


class OrderTable:
    """Order-by-order data (逐笔委托), with Shanghai's trades (逐笔成交) in the same or a separate table.

    `columns` maps date, asset, time, side, price, qty, and number (the exchange's order number) or
    buy_number and sell_number to the file's column names. Without numbers, the rows must be complete and in
    order of arrival. `names` is the header of a headerless file, and `filename` is a pattern by which such
    a file is recognized. `sides` lists the codes for buy and sell. `rows` lists the codes of each row kind:
    order, market, cancel, status and trade. `trades` has the `columns`, `names` and `rows` of a separate
    trades file. Prices are divided by `price_scale`, and quantities are multiplied by `lot`.
    """

    kind: Literal["orders"] = "orders"

    def __init__(
        self,
        columns: FieldColumns | None = None,
        names: NameList | None = None,
        filename: str = "",
        sides: SideCodes | None = None,
        rows: RowRules | None = None,
        trades: TableParameters | None = None,
        price_scale: Annotated[float, Field(gt=0, le=1e9)] = 1.0,
        lot: Annotated[int, Field(gt=0, le=10_000)] = 1,
        time_format: TimeFormat = "auto",
        exchange: Literal["", "SH", "SZ", "BJ"] = "",
    ) -> None:
        orders = TableParameters(columns=columns, names=names or [], rows=rows)
        self._filename_pattern = filename.lower()
        self._layout = OrderLayout(
            order_schema=TableSchema("order", orders),
            trade_schema=None
            if trades is None
            else TableSchema("trade", TableParameters.model_validate(trades)),
            signs_by_code=map_side_codes(sides),
            price_scale=price_scale,
            lot_size=lot,
            time_format=time_format,
            exchange=exchange or None,
        )

    def recognises(self, source: Source, /) -> bool:
        pattern = self._filename_pattern
        has_matching_name = bool(pattern) and fnmatchcase(source.filename.lower(), pattern)
        return any(
            schema.find_table(source) is not None
            for schema in self._layout.schemas
            if has_matching_name or not schema.matcher.names
        )

    def read_together(
        self, sources: Sequence[Source], options: fz.ImportOptions, /
    ) -> Iterator[tuple[Source, list[pl.DataFrame], Account]]:
        """Read those `sources` that contain one stock-day each, with one parse per header and date."""
        from factorzoo_readers.order_stock_days import read_stock_days

        return read_stock_days(self._layout, sources, options)

    def read(self, source: Source, options: fz.ImportOptions, account: Account, /) -> Iterator[pl.DataFrame]:
        from factorzoo_readers.order_rows import OrderTableParser

        match = self._layout.find_table(source)
        if match is not None:
            schema, table = match
            return OrderTableParser(self._layout, schema, table, options).read_frames(account)
        matcher = self._layout.order_schema.matcher
        if matcher.names:
            expected = f"{len(matcher.names)} columns and no header"
        else:
            expected = f"the columns {', '.join(matcher.find_missing_columns())}"
        raise fz.FactorzooError(
            f"{source.name} is not in the layout {options.layout!r}, which has {expected}. "
            f"{describe_source(source)} Specify only the order files, or select another layout."
        )
