"""Dates and security codes in file names, directory names and titles."""

import datetime as dt
import re
from collections import defaultdict
from pathlib import Path

from factorzoo.files import Source, parse_date
from factorzoo.market import Symbol, parse_symbol

_DATE = re.compile(
    r"""
    (?<![\da-z])(20[0-4]\d)[-_./年]?([01]\d)[-_./月]?([0-3]\d)(?!\d)  # 20230201, 2023-02-01, 2023/0201
    | (?<=[a-z])(20[0-4]\d)([01]\d)([0-3]\d)(?![\da-f])              # orders20230201, but not in a hex digest
    """,
    re.VERBOSE,
)
_CODE = re.compile(
    r"""
    (?<![a-z])(?:sh|sz|bj)[#._]?\d{6}(?!\d)                              # sh600000
    | (?<!\d)\d{6}(?!\d)(?:[._]?(?:sh|sz|bj|ss|xshg|xshe)(?![a-z]))?     # 600000, 600000.sh
    """,
    re.VERBOSE,
)
_ALPHANUMERIC = re.compile(r"[\da-z]")


def find_symbols(text: str, exchange: str | None = None, whole_words: bool = False) -> list[Symbol]:
    """Return the symbols of the six-digit codes in `text`. `exchange` applies to codes without one.

    With `whole_words`, ignore a code that is adjacent to other letters or digits, as in a hex digest.
    """
    text = text.lower()
    symbols = []
    for match in _CODE.finditer(text):
        start, end = match.span()
        neighbours = text[max(start - 1, 0) : start] + text[end : end + 1]
        symbol = parse_symbol(match[0], exchange)
        if symbol is not None and not (whole_words and _ALPHANUMERIC.search(neighbours)):
            symbols.append(symbol)
    return symbols


def find_stock_in_path(source: Source, exchange: str | None) -> str | None:
    """Return the A share in the file's name, or else in its directory's. Return None unless it is unique."""
    for component in reversed(source.name.split("/")[-2:]):
        symbols = find_symbols(component, exchange, whole_words=True)
        stocks = {symbol.code for symbol in symbols if symbol.kind == "stock"}
        if stocks:
            return stocks.pop() if len(stocks) == 1 else None
    return None


def find_date_in_path(source: Source) -> dt.date | None:
    """Return the date in the innermost path component that has any. Return None unless it is unique."""
    if source.frame is not None:
        return None
    path = Path(source.name).absolute().as_posix().lower()
    dates_by_depth: defaultdict[int, set[dt.date]] = defaultdict(set)
    for match in _DATE.finditer(path):
        date = parse_date("".join(filter(None, match.groups())))
        if date is not None:
            dates_by_depth[path.count("/", 0, match.end())].add(date)
    innermost_dates = dates_by_depth[max(dates_by_depth, default=0)]
    return innermost_dates.pop() if len(innermost_dates) == 1 else None
