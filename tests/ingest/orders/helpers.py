"""Helpers for the order import tests."""

import datetime as dt

import numpy as np
import pytest

import factorzoo as fz
from factorzoo.protocols.order_batch import ORDER_COLUMNS
from factorzoo.store.orders.order_store import OrderStore
from factorzoo.testing import simulate_orders
from tests.ingest.helpers import read_workspace_files

DAY = dt.date(2024, 1, 2)
SHANGHAI, SHENZHEN = ["600000.SH", "601318.SH", "688001.SH"], ["000001.SZ", "300750.SZ"]
HEADER = "date,asset,time,side,price,qty"


def simulate_batch(assets, size=900, **options):
    return simulate_orders([size + 37 * index for index in range(len(assets))], assets=assets, **options)


def to_order_rows(batch):
    """Return each stock's orders as (time, side, price in 1/10,000 yuan, qty)."""
    table = np.column_stack([batch.columns[name] for name in ORDER_COLUMNS])
    return {
        asset: [*map(tuple, table[start:stop].tolist())]
        for asset, start, stop in zip(batch.assets, batch.offsets[:-1], batch.offsets[1:], strict=True)
    }


def open_order_store(zoo):
    return OrderStore(zoo.workspace, zoo.workspace.read_manifest())


def read_stored_orders(zoo, day=DAY):
    partitions = open_order_store(zoo).get_partitions(day)
    return {
        asset: rows
        for partition in partitions
        for asset, rows in to_order_rows(partition.read(ORDER_COLUMNS)).items()
    }


def parse_clock(clock):
    """Return the ISO time `clock` in milliseconds since midnight."""
    time = dt.time.fromisoformat(clock)
    return ((time.hour * 60 + time.minute) * 60 + time.second) * 1000 + time.microsecond // 1000


def write_lines(path, *lines):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{line}\n" for line in lines), encoding="utf-8")
    return path


def write_csv(path, frame, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    frame.write_csv(path, **options)
    return path


def get_import_error(zoo, files, **options):
    """Assert that the import fails and leaves the workspace unchanged. Return the error message."""
    before = read_workspace_files(zoo)
    with pytest.raises(fz.FactorzooError) as raised:
        zoo.import_orders(files, **options)
    assert read_workspace_files(zoo) == before
    return str(raised.value)
