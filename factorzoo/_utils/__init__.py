"""Private utilities that every layer may import: arrays, errors, atomic writes, threads and progress."""
