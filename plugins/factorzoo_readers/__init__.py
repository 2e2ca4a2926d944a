"""Readers for vendor files. Each vendor's layout is an entry in this package's YAML files."""

from pathlib import Path

import factorzoo as fz
from factorzoo_readers.bars import BarTable
from factorzoo_readers.members import MemberTable
from factorzoo_readers.orders import OrderTable
from factorzoo_readers.qlib import QlibFolder


@fz.hookimpl
def register_readers() -> list[object]:
    return [OrderTable, BarTable, MemberTable, QlibFolder]


@fz.hookimpl
def register_entries() -> list[Path]:
    return [Path(__file__).with_name(name) for name in ("order_layouts.yaml", "layouts.yaml")]
