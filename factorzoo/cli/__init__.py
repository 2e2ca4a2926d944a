"""The command line. Each command parses its options, calls one method of `Zoo` and prints the result."""

import gc

from factorzoo.cli.app import main

__all__ = ["main", "run_program"]


def run_program() -> None:
    """Run `main` as the process's only job, which allows garbage collection to be relaxed."""
    gc.set_threshold(100_000)  # loading the libraries would trigger several full collections
    try:
        main()
    finally:
        gc.freeze()  # otherwise Python scans every object of the loaded libraries at exit
