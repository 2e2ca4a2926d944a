"""Matching of users' asset labels, which may be A-share codes in any format or arbitrary objects."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

import factorzoo as fz
from factorzoo.market import parse_symbol

_MAX_SAMPLED_LABELS = 200
_MAX_AMBIGUOUS_DIGITS = 4


def find_asset_columns(labels: Sequence[Any], assets: Sequence[str]) -> fz.Ints:
    """Return the index in `assets` of each label, or -1. An exact match wins over a normalized one."""
    exact_columns = {asset: column for column, asset in enumerate(assets)}
    columns = np.array([exact_columns.get(str(label), -1) for label in labels], dtype=np.int64)
    unmatched_indices = np.flatnonzero(columns < 0).tolist()
    if unmatched_indices:
        codes = [_normalize_label(asset) for asset in assets]
        code_counts = Counter(codes)
        normalized_columns = {code: column for column, code in enumerate(codes) if code_counts[code] == 1}
        for index in unmatched_indices:
            columns[index] = normalized_columns.get(_normalize_label(labels[index]), -1)
    return columns


def is_mostly_a_shares(labels: Iterable[Any]) -> bool:
    """Return whether most of an even sample of `labels` are A-share codes.

    A short number is ignored, because it may be either a code without its leading zeros or a database key.
    """
    texts = [text for text in map(str, labels) if len(text) > _MAX_AMBIGUOUS_DIGITS or not text.isdigit()]
    symbols = [parse_symbol(text) for text in texts[:: len(texts) // _MAX_SAMPLED_LABELS + 1]]
    stock_count = sum(symbol is not None and symbol.kind == "stock" for symbol in symbols)
    return stock_count > len(symbols) / 2


def _normalize_label(label: object) -> str:
    """Return the canonical code of an A-share symbol, or else the stripped text of `label`."""
    text = str(label).strip()
    symbol = parse_symbol(text)
    return symbol.code if symbol else text
