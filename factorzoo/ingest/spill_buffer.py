"""A buffer of packed rows that spills to disk when it exceeds its memory limit."""

import threading
import weakref
from collections.abc import Callable
from typing import IO, Any

import numpy as np

from factorzoo._utils.arrays import Ints

MAX_MEMORY_BYTES = 1 << 30
MAX_SPILL_FILE_BYTES = 1 << 30
"""The size at which a new spill file starts. Each is deleted once no `RowLoader` refers to it."""

type RowLoader = Callable[[int, int], Ints]
"""Takes a start and a stop row, and returns their words as a flat array."""


class SpillBuffer:
    """Stores rows in memory up to `MAX_MEMORY_BYTES`, and then in files from `open_temporary_file`.

    Without `open_temporary_file`, all rows stay in memory.
    """

    def __init__(self, open_temporary_file: Callable[[], IO[bytes]] | None) -> None:
        self._open_temporary_file = open_temporary_file
        self._lock = threading.RLock()  # re-entrant because a finalizer can run at any allocation
        self._memory_bytes = 0
        self._spill_file: _SpillFile | None = None

    @property
    def should_flush(self) -> bool:
        """Whether the buffer can spill, and has spilled or used half of its memory."""
        if self._open_temporary_file is None:
            return False
        return self._memory_bytes > MAX_MEMORY_BYTES // 2 or self._spill_file is not None

    def store_rows(self, rows: Ints) -> RowLoader:
        """Store the 2-D array `rows` for as long as the returned loader is referenced."""
        words, word_count = rows.reshape(-1), rows.shape[1]
        with self._lock:
            if self._open_temporary_file is None or self._memory_bytes + words.nbytes <= MAX_MEMORY_BYTES:
                self._add_memory_bytes(words.nbytes)
                weakref.finalize(words, self._add_memory_bytes, -words.nbytes)
                return lambda start, stop: words[start * word_count : stop * word_count]
            if self._spill_file is None or self._spill_file.size > MAX_SPILL_FILE_BYTES:
                self._spill_file = _SpillFile(self._open_temporary_file())
            spill_file = self._spill_file
        byte_offset = spill_file.append_words(words)
        row_bytes = word_count * words.itemsize
        return lambda start, stop: spill_file.read_words(
            byte_offset + start * row_bytes, (stop - start) * word_count
        )

    def _add_memory_bytes(self, byte_count: int) -> None:
        with self._lock:
            self._memory_bytes += byte_count


class _SpillFile:
    def __init__(self, stream: Any) -> None:  # `IO[bytes]` does not declare `readinto`
        self._stream = stream
        self._lock = threading.Lock()
        self.size = 0
        weakref.finalize(self, stream.close)

    def append_words(self, words: Ints) -> int:
        """Append `words`, and return their offset in bytes."""
        with self._lock:
            byte_offset = self.size
            self._stream.seek(byte_offset)
            self._stream.write(words.data)
            self._stream.flush()
            self.size += words.nbytes
        return byte_offset

    def read_words(self, byte_offset: int, word_count: int) -> Ints:
        words = np.empty(word_count, np.int64)
        with self._lock:
            self._stream.seek(byte_offset)
            self._stream.readinto(words.data)
        return words
