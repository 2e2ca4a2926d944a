"""Securities as integers: the six digits of a symbol identify one A share, or one index."""

from collections.abc import Iterable
from functools import lru_cache, partial
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from factorzoo._utils.arrays import Ints
from factorzoo._utils.parallel import in_steps
from factorzoo.market import parse_symbol

CODE_COUNT = 1_000_000
"""The number of six-digit codes. It also exceeds every date, counted in days since 1970."""
_MIN_MEAN_RUN_LENGTH = 8


@lru_cache(maxsize=1 << 15)
def format_symbol(code: int, kind: Literal["stock", "index"] = "stock") -> str:
    """Return the symbol, such as ``600000.SH``, for the six-digit `code`; the digits if there is none."""
    digits = f"{code:06d}"
    exchanges = [None] if kind == "stock" else ["SH", "SZ", "BJ"]
    for exchange in exchanges:
        symbol = parse_symbol(digits, exchange)
        if symbol and symbol.kind == kind:
            return symbol.code
    return digits


def find_unique_values(arrays: Iterable[NDArray[np.int32]]) -> Ints:
    """Return the distinct values of `arrays`, ascending. Each must be in ``range(CODE_COUNT)``."""
    is_seen = np.zeros(CODE_COUNT, bool)

    def mark_values(array: NDArray[np.int32], rows: slice) -> None:
        values = array[rows]
        # Rows are usually sorted by date or by stock, and one value per run is enough.
        is_run_end = values[:-1] != values[1:]
        if _MIN_MEAN_RUN_LENGTH * np.count_nonzero(is_run_end) < len(values):
            values = np.append(values[:-1][is_run_end], values[-1])
        indices = values.astype(np.intp)
        # Unconditional writes would make the threads contend for cache lines.
        if not is_seen.take(indices).all():
            is_seen[indices] = True

    for array in arrays:
        in_steps(partial(mark_values, array), len(array), 1)
    return np.flatnonzero(is_seen)
