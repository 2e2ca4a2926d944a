"""Parsing of numbers and dates."""

import datetime as dt
import random
import re

import polars as pl
import pytest

import factorzoo as fz
from factorzoo.files import parse_date, parse_dates, parse_integers, parse_numbers


def parse_cells(parse_column, *cells, **options):
    return parse_column(pl.Series("x", cells), str, **options).to_list()


def test_parse_numbers_scales_all_but_percentages():
    numbers = parse_cells(parse_numbers, "1.5", "+2%", "None", "--", "１２", scale=0.01)
    assert numbers == pytest.approx([0.015, 0.02, None, None, 0.12])


def test_parse_integers_preserves_17_digits():
    assert parse_cells(parse_integers, "20210721091500011", "3.0", "") == [20210721091500011, 3, None]


def test_parse_dates_ignores_weekday_and_reads_zero_as_null():
    assert parse_cells(parse_dates, "2010-05-26,三", "", "0") == [dt.date(2010, 5, 26), None, None]


@pytest.mark.parametrize(
    ("parse_column", "cell"),
    [(parse_numbers, "1,5"), (parse_integers, "2.02107E+16"), (parse_dates, "21/03/04")],
)
def test_parser_rejects_ambiguous_cell(parse_column, cell):
    with pytest.raises(fz.FactorzooError, match=re.escape(cell)):
        parse_cells(parse_column, cell)


@pytest.mark.parametrize("date_format", ["%F", "%Y%m%d", "%Y/%m/%d 15:00", "%d-%b-%Y", "%B %d %Y"])
def test_parse_date_inverts_strftime(date_format):
    rng = random.Random(0)
    for _ in range(200):
        date = dt.date(1990, 1, 1) + dt.timedelta(days=rng.randrange(20_000))
        assert parse_date(date.strftime(date_format)) == date
