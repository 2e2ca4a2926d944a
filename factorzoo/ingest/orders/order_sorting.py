"""Sort rows by order number, drop duplicates, and join a stock's fragments from several files."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from factorzoo._utils.arrays import Bools, Ints
from factorzoo.files import Account
from factorzoo.ingest.orders import order_kernels as kernels
from factorzoo.ingest.orders.chunk_index import PackedRows
from factorzoo.ingest.orders.order_kernels import (
    EVENT_WORD,
    NUMBER_WORD,
    QUANTITY_SHIFT,
    QUANTITY_WORD,
    RESTING_WORD,
    TIME_SHIFT,
    WORD_COUNTS,
    RowKind,
)
from factorzoo.ingest.orders.order_staging import StagedFile
from factorzoo.store.codes import format_symbol


class _TimedFragment(NamedTuple):
    """One stock's plain orders from one file."""

    first_time: int
    last_time: int
    words: Ints
    file: StagedFile

    @property
    def time_range(self) -> tuple[int, int]:
        return self.first_time, self.last_time


class RowSorter:
    """Counts the duplicates that it drops in `account`, and records conflicting `files` in `rejections`."""

    def __init__(
        self, files: Sequence[StagedFile], account: Account, rejections: dict[StagedFile, str]
    ) -> None:
        self._files = files
        self._account = account
        self._rejections = rejections

    def sort_by_number(self, rows: PackedRows) -> PackedRows:
        """Sort each stock's orders by number, or its trades by aggressor, in place. Drop exact duplicates."""
        is_irregular = np.zeros(len(rows.codes), bool)
        kernels.flag_irregular_stocks(rows.kind is RowKind.TRADE, rows.words, rows.offsets, is_irregular)
        if not is_irregular.any():
            return rows
        duplicate_rows = np.concatenate(
            [self._sort_stock(rows, stock_index) for stock_index in np.flatnonzero(is_irregular).tolist()]
        )
        if not len(duplicate_rows):
            return rows
        self._account.skipped["duplicates"] += len(duplicate_rows)
        return replace(
            rows,
            words=np.delete(rows.words, duplicate_rows, axis=0),
            offsets=rows.offsets - np.searchsorted(duplicate_rows, rows.offsets),
            fragment_offsets=rows.fragment_offsets - np.searchsorted(duplicate_rows, rows.fragment_offsets),
        )

    def _sort_stock(self, rows: PackedRows, stock_index: int) -> Ints:
        """Sort one stock's rows in place, and return the indices in `rows` of its exact duplicates."""
        is_trade = rows.kind is RowKind.TRADE
        start, stop = rows.offsets[stock_index : stock_index + 2].tolist()
        words = rows.words[start:stop]
        if is_trade:
            order = np.lexsort((words[:, RESTING_WORD], words[:, NUMBER_WORD]))
        else:
            order = np.argsort(words[:, NUMBER_WORD], kind="stable")
        words[:] = words.take(order, axis=0)

        # Each of these rows has the same key as the next row.
        pair_starts = np.flatnonzero(words[1:, NUMBER_WORD] == words[:-1, NUMBER_WORD])
        if is_trade:  # two orders trade with each other at most once
            numbers = words[pair_starts, NUMBER_WORD]
            has_aggressor = (numbers > kernels.OPENING_AUCTION_NUMBER) & (
                numbers < kernels.CLOSING_AUCTION_NUMBER
            )
            is_same_resting = words[pair_starts, RESTING_WORD] == words[pair_starts + 1, RESTING_WORD]
            pair_starts = pair_starts[has_aggressor & is_same_resting]
        if not len(pair_starts):
            return pair_starts

        is_different = _is_different(words[pair_starts], words[pair_starts + 1])
        file_pairs = rows.get_file_indices(start + order[np.column_stack([pair_starts, pair_starts + 1])])
        is_conflict = is_different & (file_pairs[:, 0] != file_pairs[:, 1]) if is_trade else is_different
        _, first_per_file_pair = np.unique(file_pairs[is_conflict], axis=0, return_index=True)
        for pair in np.flatnonzero(is_conflict)[first_per_file_pair]:
            row = pair_starts[pair]
            subject = f"{'a trade of order' if is_trade else 'order'} {words[row, NUMBER_WORD]}"
            files = [self._files[file_index] for file_index in file_pairs[pair]]
            self._reject_conflict(subject, int(rows.codes[stock_index]), files, words[row : row + 2])
        return np.asarray(start + pair_starts[~is_different] + 1)

    def merge_orders(self, plain: PackedRows, numbered: PackedRows) -> tuple[Ints, Ints]:
        """Return the orders of both, sorted by stock, and the stocks' offsets.

        A stock's `plain` fragments from different files, and its `numbered` orders, are joined by time.
        """
        if not len(plain.codes):
            return numbered.words, numbered.offsets
        is_new_file = np.diff(plain.fragment_files, prepend=-1) != 0
        plain_starts = np.union1d(plain.offsets[:-1], plain.fragment_offsets[:-1][is_new_file])
        if not len(numbered.codes) and len(plain_starts) == len(plain.codes):
            return plain.words, plain.offsets

        fragments_by_code: dict[int, list[_TimedFragment]] = {}
        for rows, starts in ((plain, plain_starts), (numbered, numbered.offsets[:-1])):
            if not len(starts):
                continue
            codes = rows.codes[np.searchsorted(rows.offsets, starts, "right") - 1].tolist()
            fragments = np.split(rows.words[:, : WORD_COUNTS[RowKind.PLAIN_ORDER]], starts[1:])
            for code, words, file_index in zip(codes, fragments, rows.get_file_indices(starts), strict=True):
                times = _get_times(words)
                fragment = _TimedFragment(int(times.min()), int(times.max()), words, self._files[file_index])
                fragments_by_code.setdefault(code, []).append(fragment)
        stocks = [self._join_by_time(code, fragments_by_code[code]) for code in sorted(fragments_by_code)]
        offsets = np.cumsum([0, *(sum(map(len, stock_words)) for stock_words in stocks)])
        return np.concatenate([words for stock_words in stocks for words in stock_words]), offsets

    def _join_by_time(self, code: int, fragments: list[_TimedFragment]) -> list[Ints]:
        """Return the rows of `fragments` in time order, without those that two fragments repeat."""
        previous, *later_fragments = sorted(fragments, key=lambda fragment: fragment.time_range)
        joined = [previous.words]
        for fragment in later_fragments:
            if fragment.first_time <= previous.last_time:
                joined.append(self._drop_overlap(code, previous, fragment))
            else:
                joined.append(fragment.words)
            if fragment.last_time > previous.last_time:
                previous = fragment
        return joined

    def _drop_overlap(self, code: int, previous: _TimedFragment, fragment: _TimedFragment) -> Ints:
        """Return the rows of `fragment` that `previous` does not repeat.

        Where the two overlap they must have the same orders, unless they only meet at one tick.
        """
        end_time = min(previous.last_time, fragment.last_time)
        previous_times, times = _get_times(previous.words), _get_times(fragment.words)
        previous_overlap = previous.words[
            (previous_times >= fragment.first_time) & (previous_times <= end_time)
        ]
        overlap = fragment.words[times <= end_time]
        common_count = min(len(previous_overlap), len(overlap))
        is_different = _is_different(previous_overlap[:common_count], overlap[:common_count])
        if len(previous_overlap) == len(overlap) and not is_different.any():
            self._account.skipped["duplicates"] += common_count
            return np.asarray(fragment.words[times > end_time])
        if fragment.first_time < previous.last_time or fragment.time_range == previous.time_range:
            row = int(is_different.argmax()) if is_different.any() else common_count - 1
            previous_row = previous_overlap[row] if common_count else previous.words[0]
            conflicting_rows = np.array([previous_row, overlap[row]])
            self._reject_conflict("the orders", code, [previous.file, fragment.file], conflicting_rows)
        return fragment.words

    def _reject_conflict(self, subject: str, code: int, files: Sequence[StagedFile], rows: Ints) -> None:
        """Reject two `files`, whose two `rows` disagree on `subject`."""
        first_location, second_location = (
            file.format_location(int(row[QUANTITY_WORD]) & kernels.MAX_LINE)
            for file, row in zip(files, rows, strict=True)
        )
        message = (
            f"{first_location} and {second_location} are conflicting duplicates: they disagree on {subject} "
            f"of {format_symbol(code)}. Import only the correct version; it replaces what an earlier command "
            "stored."
        )
        for file in files:
            self._rejections.setdefault(file, message)


def _get_times(words: Ints) -> Ints:
    return words[:, EVENT_WORD] >> TIME_SHIFT


def _is_different(first: Ints, second: Ints) -> Bools:
    """Return which pairs of rows differ in time, price, side or quantity."""
    has_other_quantity = (
        first[:, QUANTITY_WORD] >> QUANTITY_SHIFT != second[:, QUANTITY_WORD] >> QUANTITY_SHIFT
    )
    return np.asarray((first[:, EVENT_WORD] != second[:, EVENT_WORD]) | has_other_quantity)
