"""Parsing several small files at once gives the same rows as parsing each separately."""

import random

import polars as pl
import pytest

from factorzoo.files import Column, Source, find_table, parse_bodies, read_together, read_uniform_body

COLUMNS = {"asset": Column("asset", "code"), "qty": Column("qty", "integer")}


def create_table(*rows):
    source = Source("t.csv", "".join(f"{line}\n" for line in ["date,asset,qty", *rows]).encode())
    return find_table(source, lambda keys: "qty" in keys)


@pytest.mark.parametrize("seed", range(5))
def test_joint_parse_equals_separate_parses(seed):
    rng = random.Random(seed)
    tables = [
        create_table(*(f"20240102,{code},{rng.randrange(10**6)}" for _ in range(rng.randint(1, 30))))
        for code in range(600000, 600010)
    ]
    expected = pl.concat(table.read(COLUMNS) for table in tables)
    assert read_together(tables, COLUMNS).drop("file").equals(expected)
    rows = parse_bodies([read_uniform_body(table, 2) for table in tables], COLUMNS)
    assert rows.equals(expected.with_columns(line=pl.int_range(1, expected.height + 1)))


@pytest.mark.parametrize("last_row", ["20240102,600001,5", "20240103,600000,5", "", "Total,,10"])
def test_read_uniform_body_returns_none_if_leading_cells_differ(last_row):
    assert read_uniform_body(create_table("20240102,600000,5", last_row), 2) is None
