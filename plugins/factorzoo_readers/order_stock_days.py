"""Reading many files of one stock-day each, such as Wind's, with one parse per header and date."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress

import polars as pl

import factorzoo as fz
from factorzoo.files import Account, Source, TableBody, read_uniform_body
from factorzoo_readers.order_layout import OrderLayout, TableSchema
from factorzoo_readers.order_rows import OrderTableParser


def read_stock_days(
    layout: OrderLayout, sources: Sequence[Source], options: fz.ImportOptions
) -> Iterator[tuple[Source, list[pl.DataFrame], Account]]:
    """Yield ``(source, frames, account)`` for each valid file of one stock-day among `sources`.

    Errors are suppressed: the importer reads an omitted file separately, and reports its error then.
    """
    parsers: dict[tuple[TableSchema, tuple[str, ...], str], OrderTableParser] = {}
    groups: defaultdict[tuple[OrderTableParser, str], list[TableBody]] = defaultdict(list)
    for source in sources:
        with suppress(fz.FactorzooError, OSError):
            match = layout.find_table(source)
            if match is None:
                continue
            schema, table = match
            header_key = (schema, table.names, table.separator)
            if header_key not in parsers:
                parsers[header_key] = OrderTableParser(layout, schema, table, options)
            parser = parsers[header_key]
            date_index, asset_index = parser.column_indices.get("date"), parser.column_indices.get("asset")
            if date_index is None or asset_index is None:
                continue
            body = read_uniform_body(table, max(date_index, asset_index) + 1)
            if body is None:
                continue
            skip_reason = parser.get_skip_reason(table.first_row[asset_index])
            if skip_reason is not None:
                yield (
                    source,
                    parser.create_empty_frames(),
                    parser.create_account({skip_reason: body.row_count}),
                )
            else:
                # Grouping by date keeps one file from determining another's order of day and month.
                groups[parser, table.first_row[date_index]].append(body)
    for (parser, _), bodies in groups.items():
        with suppress(fz.FactorzooError):
            results = parser.read_bodies(bodies)
            if results is not None:
                for body, (frames, account) in zip(bodies, results, strict=True):
                    yield body.table.source, frames, account
