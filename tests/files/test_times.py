"""`parse_times`, compared with Python's datetime."""

import datetime as dt
import random

import polars as pl
import pytest

import factorzoo as fz
from factorzoo.files import parse_times

DATE = dt.date(2024, 1, 2)


def to_milliseconds(text):
    time = dt.time.fromisoformat(text)
    return ((time.hour * 60 + time.minute) * 60 + time.second) * 1000 + time.microsecond // 1000


def parse_one_time(value, time_format="auto"):
    times, dates = parse_times(pl.Series([value]), time_format, str)
    return times.item(), None if dates is None else dates.item()


@pytest.mark.parametrize(
    "value",
    [
        "13:05:07.120",
        "13:05:07.12",
        "13:05:07.120999",
        "13:05:07:120",
        "1:05:07.12 PM",
        '="13:05:07.120"',
        130507120,
        "130507120",
        "'130507120",
        130507120.0,
        "130507.12",
        130507120000,
        "0 days 13:05:07.120",
        "1900-01-01 13:05:07.120",
        "0001-01-01T13:05:07.120",
        dt.time(13, 5, 7, 120000),
        dt.timedelta(hours=13, minutes=5, milliseconds=7120),
        dt.datetime(1900, 1, 1, 13, 5, 7, 120000),
    ],
)
def test_parse_times_reads_time_without_date(value):
    assert parse_one_time(value) == (to_milliseconds("13:05:07.120"), None)


@pytest.mark.parametrize(
    "value",
    [
        20240102130507120,
        "20240102130507120",
        1704171907120,
        1704171907120000000,
        "2024-01-02 13:05:07.120",
        "2024.01.02T13:05:07.12+08:00",
        "2024/1/2 13:05:07.12",
        "20240102-13:05:07.120",
        dt.datetime(2024, 1, 2, 5, 5, 7, 120000, dt.UTC),
    ],
)
def test_parse_times_reads_timestamp(value):
    assert parse_one_time(value) == (to_milliseconds("13:05:07.120"), DATE)


def test_parse_times_matches_datetime_on_every_date():
    start = dt.datetime(1990, 1, 1)
    timestamps = [start + dt.timedelta(days=index, milliseconds=index * 2003) for index in range(40_000)]
    expected_times = [to_milliseconds(timestamp.time().isoformat()) for timestamp in timestamps]
    numeric_texts = pl.Series([f"{timestamp:%Y%m%d%H%M%S%f}"[:17] for timestamp in timestamps])
    times, dates = parse_times(numeric_texts, "auto", str)
    assert times.to_list() == expected_times
    assert dates.to_list() == [timestamp.date() for timestamp in timestamps]
    clock_texts = pl.Series([f"{timestamp:%T.%f}"[:12] for timestamp in timestamps])
    assert parse_times(clock_texts, "auto", str)[0].to_list() == expected_times


@pytest.mark.parametrize(
    ("time_format", "value"),
    [("auto", 93001), ("HHMMSScc", 9300100), ("seconds", 34201), ("milliseconds", 34201000)],
)
def test_parse_times_applies_time_format(time_format, value):
    assert parse_one_time(value, time_format) == (to_milliseconds("09:30:01"), None)


@pytest.mark.parametrize(
    "value",
    [
        "24:00:00.000",
        "09:60:00.000",
        "09:30:60.000",
        "09:3a:00.000",
        "09:30",
        "09:30:00Z",
        "2.02401E+16",
        2.024010213050712e16,
        20240230093000000,
        -1,
    ],
)
def test_parse_times_rejects_invalid_time(value):
    with pytest.raises(fz.FactorzooError, match=r"not a time|17-digit"):
        parse_one_time(value)


@pytest.mark.parametrize("date_formats", [["%F ", "%F ", "%FT", "%Y/%m/%d "], ["", "", "%F "]])
def test_parse_times_reads_column_of_mixed_formats(date_formats):
    rng = random.Random(0)
    texts, expected_times, expected_dates = [], [], []
    for index in range(4000):
        offset = dt.timedelta(days=index // 40, milliseconds=rng.randrange(86_400_000))
        timestamp = dt.datetime(2024, 1, 2) + offset
        clock_format = rng.choice(["%T", "%T.%f", "%T.%f000", "%T.%f+08:00", "%I:%M:%S.%f %p"])
        texts.append(timestamp.strftime(rng.choice(date_formats) + clock_format))
        expected_times.append(to_milliseconds(timestamp.strftime("%T" if clock_format == "%T" else "%T.%f")))
        expected_dates.append(timestamp.date())
    times, dates = parse_times(pl.Series(texts), "auto", str)
    assert times.to_list() == expected_times
    if "" in date_formats:
        assert dates is None
    else:
        assert dates.to_list() == expected_dates


@pytest.mark.parametrize(
    "value", ["2024-01-02 09:30:00.12x", "2024-01-02 09:30:00.120x0", "2024-01-02 09:30:61", "09:30:00.120 0"]
)
def test_parse_times_locates_invalid_time_after_valid_row(value):
    with pytest.raises(fz.FactorzooError, match=r"^1: .* not a time"):
        parse_times(pl.Series(["2024-01-02 09:30:00", value]), "auto", str)
