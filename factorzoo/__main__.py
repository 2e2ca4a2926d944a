"""``python -m factorzoo``."""

from factorzoo.cli import run_program

run_program()
