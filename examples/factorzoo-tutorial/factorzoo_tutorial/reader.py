import io

import factorzoo as fz
from factorzoo.files import Account, Source


class JsonBars:
    """Raw daily bars as JSON Lines, with the keys code, day, ohlc (a list), pre and lots.

    A table with other column names or units needs no reader, only a layout in YAML.
    """

    kind = "bars"

    def recognises(self, source: Source, /) -> bool:
        return source.filename.endswith(".jsonl") and b'"ohlc"' in source.read(1000)

    def read(self, source: Source, options: fz.ImportOptions, account: Account, /):
        import polars as pl

        schema = pl.Schema(
            {"code": str, "day": str, "ohlc": pl.List(pl.Float64), "pre": float, "lots": float}
        )
        prices = {name: pl.col("ohlc").list.get(n) for n, name in enumerate(["open", "high", "low", "close"])}
        try:
            yield pl.read_ndjson(io.BytesIO(source.read()), schema=schema).select(
                date=pl.col("day").str.to_date("%Y-%m-%d"),
                asset="code",
                **prices,
                prev_close="pre",
                volume=pl.col("lots") * 100,
            )
        except pl.exceptions.PolarsError as error:
            raise fz.FactorzooError(f"{source.name} has a line that is not a bar: {error}") from error
