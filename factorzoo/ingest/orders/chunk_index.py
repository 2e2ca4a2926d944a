"""Gather the packed rows of selected stocks from one day's chunks."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from factorzoo._utils.arrays import Bools, Ints
from factorzoo.ingest.orders import order_kernels as kernels
from factorzoo.ingest.orders.order_kernels import WORD_COUNTS, Array, RowKind
from factorzoo.ingest.orders.order_staging import OrderChunk


@dataclass(frozen=True)
class PackedRows:
    """Packed rows of one kind. The stock ``codes[i]`` has ``words[offsets[i]:offsets[i + 1]]``."""

    kind: RowKind
    codes: Ints
    offsets: Ints
    words: Ints
    fragment_offsets: Ints
    fragment_files: Array
    """The rows from ``fragment_offsets[i]`` to the next offset are from the file with this index."""

    def get_file_indices(self, rows: Array) -> Array:
        """Return the index of the source file of each of `rows`."""
        return np.asarray(self.fragment_files[np.searchsorted(self.fragment_offsets, rows, "right") - 1])


class ChunkIndex:
    """The fragments (one stock's rows in one chunk) of the `chunks` of one kind, sorted by stock.

    Each chunk comes with the index of its file. A stock's fragments keep the order of the chunks.
    """

    def __init__(self, kind: RowKind, chunks: Sequence[tuple[int, OrderChunk]]) -> None:
        self.kind = kind
        file_indices = [file_index for file_index, chunk in chunks if chunk.kind is kind]
        self._chunks = [chunk for _, chunk in chunks if chunk.kind is kind]
        fragment_counts = [len(chunk.codes) for chunk in self._chunks]
        codes = _concatenate([chunk.codes for chunk in self._chunks])
        order = np.argsort(codes, kind="stable")
        self.codes = codes[order]
        self.file_indices = np.repeat(np.array(file_indices, np.int32), fragment_counts)[order]
        self.row_counts = _concatenate([np.diff(chunk.offsets) for chunk in self._chunks])[order]
        self._start_rows = _concatenate([chunk.offsets[:-1] for chunk in self._chunks])[order]
        self._chunk_indices = np.repeat(np.arange(len(self._chunks), dtype=np.int32), fragment_counts)[order]

    def has_rows(self, codes: Ints) -> Bools:
        """Return which of `codes` have a fragment."""
        return np.asarray(np.searchsorted(self.codes, codes, "right") > np.searchsorted(self.codes, codes))

    def get_file_indices(self, code: int) -> list[int]:
        """Return the indices of the files that have rows of the stock `code`."""
        start, stop = np.searchsorted(self.codes, [code, code + 1])
        return sorted(set(self.file_indices[start:stop].tolist()))

    def gather_rows(self, codes: Ints) -> PackedRows:
        """Copy the rows of the ascending `codes` into one array."""
        start, stop = np.searchsorted(self.codes, [codes[0], codes[-1] + 1]) if len(codes) else (0, 0)
        fragments = start + np.flatnonzero(np.isin(self.codes[start:stop], codes))
        fragment_offsets = np.append(0, np.cumsum(self.row_counts[fragments]))
        words = np.empty((fragment_offsets[-1], WORD_COUNTS[self.kind]), np.int64)
        self._copy_fragments(fragments, fragment_offsets[:-1], words)
        first_fragments = np.searchsorted(self.codes[fragments], codes)
        offsets = np.append(fragment_offsets[first_fragments], fragment_offsets[-1])
        return PackedRows(self.kind, codes, offsets, words, fragment_offsets, self.file_indices[fragments])

    def _copy_fragments(self, fragments: Ints, out_starts: Ints, out: Ints) -> None:
        """Copy `fragments` to the rows `out_starts` of `out`, loading one row range from each chunk."""
        chunk_order = np.argsort(self._chunk_indices[fragments], kind="stable")
        fragments, out_starts = fragments[chunk_order], out_starts[chunk_order]
        chunk_indices = self._chunk_indices[fragments]
        start_rows, row_counts = self._start_rows[fragments], self.row_counts[fragments]

        # The fragments from one boundary to the next are in the same chunk.
        boundaries = np.append(np.flatnonzero(np.diff(chunk_indices, prepend=-1)), len(fragments))
        load_starts = start_rows[boundaries[:-1]]
        load_stops = (start_rows + row_counts)[boundaries[1:] - 1]
        relative_starts = start_rows - np.repeat(load_starts, np.diff(boundaries))
        word_ranges = np.column_stack([relative_starts, row_counts, out_starts]) * out.shape[1]
        flat_out = out.reshape(-1)
        for (first, stop), load_start, load_stop in zip(
            pairwise(boundaries.tolist()), load_starts.tolist(), load_stops.tolist(), strict=True
        ):
            words = self._chunks[chunk_indices[first]].load_rows(load_start, load_stop)
            kernels.copy_ranges(words, word_ranges[first:stop], flat_out)


def _concatenate(arrays: Sequence[Ints]) -> Ints:
    return np.concatenate([np.zeros(0, np.int64), *arrays])
