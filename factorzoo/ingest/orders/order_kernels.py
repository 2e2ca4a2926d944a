"""Numba kernels of the order import.

Until it is stored, a row is packed into two to four 64-bit words, according to its `RowKind`:

=================  =============================================================================
`EVENT_WORD`       ``time << 32 | price << 1 | is_buy``; milliseconds, and 1/10,000 yuan
`QUANTITY_WORD`    ``quantity << 30 | line``; the line number in the source file is for messages
`NUMBER_WORD`      the order number; in a trade, the aggressor's
`RESTING_WORD`     in a trade, the resting order's number
=================  =============================================================================
"""

from enum import Enum, auto
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from factorzoo._utils.arrays import Bools, Floats, Ints
from factorzoo.market.session_times import (
    CANCELLATION_DEADLINE,
    CLOSE,
    CLOSING_AUCTION_START,
    DAY,
    HOUR,
    MORNING_OPEN,
    NOON,
)
from factorzoo.protocols.order_batch import PRICE_SCALE

type Array = NDArray[Any]


class RowKind(Enum):
    """What a packed row represents."""

    PLAIN_ORDER = auto()
    """An order without an order number. Such rows are taken as complete and in sequence."""
    NUMBERED_ORDER = auto()
    TRADE = auto()


WORD_COUNTS = {RowKind.PLAIN_ORDER: 2, RowKind.NUMBERED_ORDER: 3, RowKind.TRADE: 4}
EVENT_WORD, QUANTITY_WORD, NUMBER_WORD, RESTING_WORD = range(4)
TIME_SHIFT = 32
QUANTITY_SHIFT = 30
MAX_PRICE = (1 << 31) - 1
"""Also the mask of the price bits."""
MAX_LINE = (1 << QUANTITY_SHIFT) - 1
"""Also the mask of the line bits."""
MAX_QUANTITY = 8_000_000_000
EARLIEST_TIME = 8 * HOUR

# An auction trade has no aggressor. These numbers sort it before or after all others.
OPENING_AUCTION_NUMBER = 0
CLOSING_AUCTION_NUMBER = (1 << 63) - 1

MIN_EVIDENCE_TRADES = 50
"""Fewer trades than this prove nothing about the hours that a file covers."""

# The indices of the counters that `validate_rows` returns.
AFTER_CLOSE, ZERO_QUANTITY, EXCESSIVE_PRICE = range(3)
# The error codes that `validate_rows` returns.
NO_ERROR, INVALID_TIME, INVALID_SIDE, INVALID_PRICE, INVALID_QUANTITY, INVALID_NUMBER = range(6)
# The columns of the counters that `restore_orders` writes.
RESTORE_COUNTER_COUNT = 5
RESTORED, INCREASED, OPPOSITE_SIDE, OUT_OF_HOURS, UNCOVERED = range(RESTORE_COUNTER_COUNT)

_HASH_TABLE_SIZE = 1 << 12  # a power of two, so that a mask computes the remainder
_HASH_MULTIPLIER = 2654435761  # Knuth's multiplicative hash
_HASH_SHIFT = 7  # discards the product's low bits, which are poorly mixed

_kernel = njit(cache=True, nogil=True)


@_kernel
def _pack_event(time: int, price: int, is_buy: int) -> int:
    # Numba widens a 32-bit `time` to 64 bits before it shifts.
    return (time << TIME_SHIFT) | (price << 1) | is_buy


@_kernel
def _get_time(event: int) -> int:
    return event >> TIME_SHIFT


@_kernel
def _get_price(event: int) -> int:
    return (event >> 1) & MAX_PRICE


@_kernel
def _get_buy_bit(event: int) -> int:
    return event & 1


@_kernel
def validate_rows(
    is_trade: bool,
    has_number: bool,
    slots: Array,
    time: Array,
    side: Array,
    price: Floats,
    quantity: Ints,
    number: Ints,
    sell_number: Ints,
    slot_counts: Ints,
) -> tuple[int, int, Ints]:
    """Count the valid rows of each slot in `slot_counts`, and set the slot of each skipped row to -1.

    For trades, `number` is the buy number. Return an error code, the row that has it, and the counters.
    """
    counters = np.zeros(3, np.int64)
    for row in range(len(slots)):
        error = NO_ERROR
        if not EARLIEST_TIME <= time[row] < DAY:
            error = INVALID_TIME
        elif not is_trade and side[row] * side[row] != 1:  # a branch on the side would be unpredictable
            error = INVALID_SIDE
        elif price[row] < 0 or (is_trade and not price[row] > 0):
            error = INVALID_PRICE
        elif not 0 <= quantity[row] <= MAX_QUANTITY:
            error = INVALID_QUANTITY
        elif time[row] > CLOSE and not is_trade:
            counters[AFTER_CLOSE] += 1
            slots[row] = -1
        elif quantity[row] == 0:
            counters[ZERO_QUANTITY] += 1
            slots[row] = -1
        elif (has_number and number[row] <= 0) or (is_trade and sell_number[row] <= 0):
            error = INVALID_NUMBER
        else:
            counters[EXCESSIVE_PRICE] += price[row] * PRICE_SCALE >= MAX_PRICE
            slot_counts[slots[row]] += 1
        if error != NO_ERROR:
            return error, row, counters
    return NO_ERROR, -1, counters


@_kernel
def pack_rows(
    is_trade: bool,
    has_number: bool,
    slots: Array,
    time: Array,
    side: Array,
    price: Floats,
    quantity: Ints,
    number: Ints,
    sell_number: Ints,
    line: Ints,
    next_rows: Ints,
    out: Ints,
) -> None:
    """Pack each row into ``out[next_rows[slot]]`` and increment that index: a stable counting sort."""
    for row in range(len(slots)):
        if slots[row] < 0:
            continue
        out_row = next_rows[slots[row]]
        next_rows[slots[row]] = out_row + 1
        if is_trade:
            is_buy = number[row] > sell_number[row]  # the later order is the aggressor
            if time[row] < MORNING_OPEN:
                out[out_row, NUMBER_WORD] = OPENING_AUCTION_NUMBER
            elif time[row] >= CLOSE:
                out[out_row, NUMBER_WORD] = CLOSING_AUCTION_NUMBER
            else:
                out[out_row, NUMBER_WORD] = max(number[row], sell_number[row])
            out[out_row, RESTING_WORD] = min(number[row], sell_number[row])
        else:
            is_buy = side[row] > 0
            if has_number:
                out[out_row, NUMBER_WORD] = number[row]
        scaled_price = price[row] * PRICE_SCALE
        integer_price = int(scaled_price + 0.5) if 0 < scaled_price < MAX_PRICE else 0
        out[out_row, EVENT_WORD] = _pack_event(time[row], integer_price, is_buy)
        out[out_row, QUANTITY_WORD] = (quantity[row] << QUANTITY_SHIFT) | min(line[row], MAX_LINE)


@_kernel
def copy_ranges(words: Ints, ranges: Ints, out: Ints) -> None:
    """Copy between flat arrays. Each row of `ranges` is a start in `words`, a length and a start in `out`."""
    for index in range(len(ranges)):
        start, length, out_start = ranges[index, 0], ranges[index, 1], ranges[index, 2]
        source, target = words[start : start + length], out[out_start : out_start + length]
        for word in range(length):
            target[word] = source[word]


@_kernel
def unpack_orders(rows: Ints, time: Array, side: Array, price: Array, quantity: Ints) -> None:
    """Write the columns of an `OrderBatch`."""
    for row in range(len(rows)):
        event = rows[row, EVENT_WORD]
        time[row] = _get_time(event)
        side[row] = 2 * _get_buy_bit(event) - 1
        price[row] = _get_price(event)
        quantity[row] = rows[row, QUANTITY_WORD] >> QUANTITY_SHIFT


@_kernel
def flag_irregular_stocks(is_trade: bool, rows: Ints, offsets: Ints, is_irregular: Bools) -> None:
    """Flag each stock whose numbers decrease somewhere, or whose rows may include duplicates.

    A duplicate order has the previous row's number. A duplicate trade has the resting order of another
    fill of the same aggressor, which an open-addressing hash table detects.
    """
    # By resting number: 1 + the last row that had it. Entries of earlier aggressors count as empty.
    table = np.zeros(_HASH_TABLE_SIZE, np.int64)
    slot_mask = _HASH_TABLE_SIZE - 1
    for stock in range(len(is_irregular)):
        earlier_fill_count = 0
        for row in range(offsets[stock], offsets[stock + 1]):
            number = rows[row, NUMBER_WORD]
            previous_number = rows[row - 1, NUMBER_WORD] if row > offsets[stock] else -1
            is_irregular[stock] |= number < previous_number
            if not is_trade:
                is_irregular[stock] |= number == previous_number
            elif OPENING_AUCTION_NUMBER < number < CLOSING_AUCTION_NUMBER:
                earlier_fill_count = earlier_fill_count + 1 if number == previous_number else 0
                if 2 * earlier_fill_count >= _HASH_TABLE_SIZE:
                    is_irregular[stock] = True
                    continue
                resting_number = rows[row, RESTING_WORD]
                slot = ((resting_number * _HASH_MULTIPLIER) >> _HASH_SHIFT) & slot_mask
                while table[slot] > row - earlier_fill_count:
                    is_irregular[stock] |= rows[table[slot] - 1, RESTING_WORD] == resting_number
                    slot = (slot + 1) & slot_mask
                table[slot] = row + 1


@_kernel
def restore_orders(
    all_orders: Ints,
    order_offsets: Ints,
    all_trades: Ints,
    trade_offsets: Ints,
    needs_trades: Bools,
    out: Ints,
    out_offsets: Ints,
    counters: Ints,
) -> None:
    """Merge each stock's orders with the aggressors of its trades. Both must be sorted by number.

    `out` receives plain orders, and `counters` one row per stock. `UNCOVERED` is counted only for the
    stocks in `needs_trades`.
    """
    out_row = 0
    for stock in range(len(counters)):
        orders = all_orders[order_offsets[stock] : order_offsets[stock + 1]]
        trades = all_trades[trade_offsets[stock] : trade_offsets[stock + 1]]
        start_time, end_time = _find_restorable_hours(orders, trades) if len(trades) else (0, 0)
        order = trade = 0
        while order < len(orders) or trade < len(trades):
            has_order = order < len(orders)
            if trade == len(trades) or (
                has_order and orders[order, NUMBER_WORD] < trades[trade, NUMBER_WORD]
            ):
                out[out_row, EVENT_WORD] = orders[order, EVENT_WORD]
                out[out_row, QUANTITY_WORD] = orders[order, QUANTITY_WORD]
                out_row += 1
                order += 1
                continue

            # Aggregate the fills of the next aggressor.
            number, buy_bit = trades[trade, NUMBER_WORD], _get_buy_bit(trades[trade, EVENT_WORD])
            first_trade, time, quantity = trade, CLOSE, 0
            worst_price = 0 if buy_bit else MAX_PRICE
            while trade < len(trades) and trades[trade, NUMBER_WORD] == number:
                price = _get_price(trades[trade, EVENT_WORD])
                time = min(time, _get_time(trades[trade, EVENT_WORD]))
                worst_price = max(worst_price, price) if buy_bit else min(worst_price, price)
                quantity += trades[trade, QUANTITY_WORD] >> QUANTITY_SHIFT
                trade += 1

            if number in (OPENING_AUCTION_NUMBER, CLOSING_AUCTION_NUMBER):
                continue
            if has_order and orders[order, NUMBER_WORD] == number:
                counters[stock, INCREASED] += 1
                counters[stock, OPPOSITE_SIDE] += _get_buy_bit(orders[order, EVENT_WORD]) != buy_bit
                out[out_row, EVENT_WORD] = orders[order, EVENT_WORD]
                out[out_row, QUANTITY_WORD] = orders[order, QUANTITY_WORD] + (quantity << QUANTITY_SHIFT)
                out_row += 1
                order += 1
            elif start_time <= time <= end_time:
                counters[stock, RESTORED] += 1
                out[out_row, EVENT_WORD] = _pack_event(time, worst_price, buy_bit)
                out[out_row, QUANTITY_WORD] = quantity << QUANTITY_SHIFT
                out_row += 1
            else:
                counters[stock, OUT_OF_HOURS] += trade - first_trade
        out_offsets[stock + 1] = out_row
        if needs_trades[stock]:
            counters[stock, UNCOVERED] = _count_uncovered_orders(orders, trades)


@_kernel
def _find_time_range(rows: Ints) -> tuple[int, int]:
    first_time, last_time = CLOSE, 0
    for row in range(len(rows)):
        time = _get_time(rows[row, EVENT_WORD])
        first_time, last_time = min(first_time, time), max(last_time, time)
    return first_time, last_time


@_kernel
def _find_restorable_hours(orders: Ints, trades: Ints) -> tuple[int, int]:
    """Return the time range in which trades may add orders: all day, unless `orders` cover only a part.

    Every trade needs a resting order, and all resting orders are published. So many trades before the first
    order, or against orders after the last, show that `orders` are incomplete.
    """
    first_time, last_time = _find_time_range(orders)
    last_number = orders[len(orders) - 1, NUMBER_WORD]
    early_count = early_afternoon_count = late_count = late_morning_count = 0
    for row in range(len(trades)):
        time = _get_time(trades[row, EVENT_WORD])
        if time < first_time:
            early_count += 1
            early_afternoon_count += time > NOON
        if trades[row, RESTING_WORD] > last_number:
            late_count += 1
            late_morning_count += time < NOON

    if early_count < MIN_EVIDENCE_TRADES:
        start_time = 0
    elif first_time > NOON and early_afternoon_count < MIN_EVIDENCE_TRADES:
        start_time = NOON
    else:
        start_time = first_time
    if late_count < MIN_EVIDENCE_TRADES:
        end_time = CLOSE
    elif last_time < NOON and late_morning_count == 0:
        end_time = NOON
    else:
        end_time = last_time
    return start_time, end_time


@_kernel
def _count_uncovered_orders(orders: Ints, trades: Ints) -> int:
    """Count the priced orders in hours without trades, if their prices cross, which implies a trade."""
    first_trade_time, last_trade_time = _find_time_range(trades)
    if len(trades) == 0:
        start_time, end_time = CANCELLATION_DEADLINE, CLOSE
    elif first_trade_time > NOON and _get_time(orders[0, EVENT_WORD]) < NOON:
        start_time, end_time = CANCELLATION_DEADLINE, NOON
    else:
        start_time, end_time = max(last_trade_time + 1, MORNING_OPEN), CLOSING_AUCTION_START
    if start_time >= end_time:
        return 0
    order_count, best_bid, best_ask = 0, 0, MAX_PRICE
    for row in range(len(orders)):
        event = orders[row, EVENT_WORD]
        price = _get_price(event)
        if start_time <= _get_time(event) <= end_time and price:
            order_count += 1
            if _get_buy_bit(event):
                best_bid = max(best_bid, price)
            else:
                best_ask = min(best_ask, price)
    return order_count if best_bid >= best_ask else 0
