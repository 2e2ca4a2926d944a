"""`factorize` returns the unique values and indices that reproduce the column."""

import random

import polars as pl
import pytest

from factorzoo.files import factorize

COLUMNS = {
    "sides": pl.Series(["B", "S", "", None, "B"]),
    "symbols": pl.Series([f"{number:06}.SZ" for number in range(5000)] * 2),
    "long strings": pl.Series(["a string of over twelve bytes", "b"]),
    "many strings": pl.Series([None, *map(str, range(40_000))]),
    "runs": pl.Series(["a"] * 8000 + [None] * 8000 + ["b"] * 8000 + ["a"]),
    "chunks": pl.concat([pl.Series(["a", "b"]), pl.Series(["c", "a"])], rechunk=False).slice(1),
    "null strings": pl.Series([None, None], dtype=pl.String),
    "no strings": pl.Series(dtype=pl.String),
    "narrow integers": pl.Series([1, -1, 1]),
    "wide integers": pl.Series([1, 600000, None]),
    "extreme int8": pl.Series([-128, -120], dtype=pl.Int8),
    "floats": pl.Series([1.0, None]),
    "enum": pl.Series([None, "c", "a", "c"], dtype=pl.Enum(["a", "b", "c"])),
    "categorical": pl.Series(["y", None, "x", "y"], dtype=pl.Categorical),
}


def assert_factorization_is_valid(values, bulk):
    unique_values, indices = factorize(values, bulk=bulk)
    assert indices.dtype == pl.UInt32
    assert unique_values.gather(indices).to_list() == values.to_list()
    assert sorted(unique_values) == sorted(set(values.drop_nulls()))


@pytest.mark.parametrize("bulk", [False, True])
@pytest.mark.parametrize("name", COLUMNS)
def test_factorize_reproduces_column(name, bulk):
    assert_factorization_is_valid(COLUMNS[name], bulk)


@pytest.mark.parametrize("bulk", [False, True])
def test_factorize_reproduces_random_strings(bulk):
    rng = random.Random(0)
    for _ in range(200):
        candidates = [None, *("".join(rng.choices("ab买", k=rng.randint(0, 5))) for _ in range(20))]
        assert_factorization_is_valid(pl.Series(rng.choices(candidates, k=50), dtype=pl.String), bulk)
