"""Normalize any vendor's format of a security code to ``600000.SH``."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal, NamedTuple

type SecurityKind = Literal["stock", "index", "B share", "fund or bond"]

_EXCHANGE_ALIASES = {
    **dict.fromkeys(["SH", "SS", "XSHG", "SSE", "SHSE", "CSI"], "SH"),
    **dict.fromkeys(["SZ", "XSHE", "SZSE"], "SZ"),
    **dict.fromkeys(["BJ", "BSE", "BJSE", "XBEI"], "BJ"),
}
_ALIAS_PATTERN = "|".join(_EXCHANGE_ALIASES)
# SH600000, 600000.SH, or digits alone, possibly as a spreadsheet's number.
_SYMBOL_PATTERN = re.compile(
    rf"(?P<prefix>{_ALIAS_PATTERN})[.#_ ]?(?P<prefixed_digits>\d{{6}})"
    rf"|(?P<suffixed_digits>\d{{6}})[._ ]?(?P<suffix>{_ALIAS_PATTERN})"
    r"|(?P<bare_digits>\d{1,6})(?:\.0+)?"
)

_BOARD_PREFIXES = {
    ("SH", "main"): ("600", "601", "603", "605"),
    ("SH", "star"): ("688", "689"),
    ("SZ", "main"): ("000", "001", "002", "003"),
    ("SZ", "chinext"): ("300", "301", "302"),
    ("BJ", "beijing"): ("43", "83", "87", "920"),
}
_NON_STOCK_PREFIXES: dict[tuple[str, SecurityKind], tuple[str, ...]] = {
    ("SH", "index"): ("000", "880", "93", "999"),
    ("SZ", "index"): ("399",),
    ("BJ", "index"): ("899",),
    ("SH", "B share"): ("900",),
    ("SZ", "B share"): ("200", "201"),
}
_SHANGHAI_FUND_AND_BOND_PREFIXES = ("5", "11")


class Symbol(NamedTuple):
    """A security's normalized code, and its kind."""

    code: str
    kind: SecurityKind


@lru_cache(maxsize=1 << 16)
def parse_symbol(text: str, exchange: str | None = None) -> Symbol | None:
    """Parse a security code in any common format. Return None if `text` is not one.

    `exchange` (``SH``, ``SZ`` or ``BJ``) applies to a bare code. Without it, ``000001`` is the stock.
    """
    match = _SYMBOL_PATTERN.fullmatch(
        unicodedata.normalize("NFKC", text).strip().strip("'\"=").strip().upper()
    )
    if not match:
        return None
    digits = (match["prefixed_digits"] or match["suffixed_digits"] or match["bare_digits"]).zfill(6)
    if digits == "000000":
        return None
    exchange = _EXCHANGE_ALIASES.get(match["prefix"] or match["suffix"], exchange)
    for (candidate, _), prefixes in _BOARD_PREFIXES.items():
        if exchange in (None, candidate) and digits.startswith(prefixes):
            return Symbol(f"{digits}.{candidate}", "stock")
    for (candidate, kind), prefixes in _NON_STOCK_PREFIXES.items():
        if exchange in (None, candidate) and digits.startswith(prefixes):
            return Symbol(f"{digits}.{candidate}", kind)
    if not exchange:
        exchange = "SH" if digits.startswith(_SHANGHAI_FUND_AND_BOND_PREFIXES) else "SZ"
    return Symbol(f"{digits}.{exchange}", "fund or bond")


def board(asset: str) -> str:
    """Return ``main``, ``chinext``, ``star`` or ``beijing``. A label that is no A-share code gives main."""
    for (_, name), prefixes in _BOARD_PREFIXES.items():
        if asset.startswith(prefixes):
            return name
    return "main"
