"""The compiled scanner, compared with Python's parsers."""

import csv
import random

import numpy as np
import pytest

from factorzoo.files.scan import count_lines_with_common_prefix, scan_text

KINDS = {0: "integer", 2: "number", 3: "text"}


def scan_four_fields(text):
    return scan_text(text.encode(), (text.count("\n"), 4), ",", KINDS)


def parse_with_csv_module(text):
    rows = [[cell.strip() for cell in row] for row in csv.reader(text.splitlines(), skipinitialspace=True)]
    assert all(len(row) == 4 or row[4:] == [""] for row in rows)
    return [
        (int(integer.partition(".")[0]) if integer else None, float(number) if number else None, text or None)
        for integer, _, number, text, *_ in rows
    ]


def generate_line(rng):
    cells = [
        rng.choice(["", "-7", "12.0", str(rng.randrange(10**18))]),
        rng.choice(["", "中文", "a b"]),
        rng.choice(["", "-0.5", f"{rng.uniform(0, 3000):.{rng.randint(0, 9)}f}"]),
        "".join(rng.choices("abcXYZ09:.", k=rng.randint(1, 30))),
    ]
    line = ",".join(rng.choice(["{}", "{}", '"{}"', " {} "]).format(cell) for cell in cells)
    return line + rng.choice(["\n", "\r\n", ",\n", ",\r\n"])


@pytest.mark.parametrize("seed", range(5))
def test_scan_text_matches_csv_module_or_returns_none(seed):
    rng = random.Random(seed)
    compared_count = 0
    for _ in range(300):
        text = "".join(generate_line(rng) for _ in range(rng.randint(1, 4)))
        assert scan_four_fields(text).rows() == parse_with_csv_module(text)
        index = rng.randrange(len(text) - 2)
        mutated = text[:index] + rng.choice(["", ",", "\n", "-", ".", "x", " "]) + text[index + 1 :]
        cells = scan_four_fields(mutated)
        if cells is not None and '"' not in mutated and "\r" not in mutated:
            assert cells.rows() == parse_with_csv_module(mutated)
            compared_count += 1
    assert compared_count > 0


@pytest.mark.parametrize(
    "line",
    [
        "1,a,2",
        "1,a,2,b,c",
        "1.5,a,2,b",
        "1,a,2e,b",
        "1e3,a,2,b",
        "1,a,Nones,b",
        '1,"a,2,b',
        ",,,",
        "None,a,null,None",
        "9" * 19 + ",a,2,b",
    ],
)
def test_scan_text_returns_none_for_malformed_line(line):
    assert scan_four_fields(f"1,a,2,b\n{line}\n") is None


@pytest.mark.parametrize("template", ["{!r}", "{:.17g}", "{:.15e}", "{:.3E}", "{:.21f}"])
def test_scan_text_rounds_to_nearest_float(template):
    rng = random.Random(0)
    texts = [template.format(rng.choice([-1, 1]) * 10 ** rng.uniform(-4.5, 14)) for _ in range(20_000)]
    cells = scan_text("".join(f"{text}\n" for text in texts).encode(), (len(texts), 1), ",", {0: "number"})
    assert cells["0"].to_list() == list(map(float, texts))


def test_scan_text_reads_null_words():
    cells = scan_four_fields("1,a,None,b\n2,a,3,Nonesuch\n4,a,5,null\n")
    assert cells.rows() == [(1, None, "b"), (2, 3.0, "Nonesuch"), (4, 5.0, None)]


def test_scan_text_returns_bytes_only_for_non_ascii_column():
    assert scan_four_fields("1,银行,2,b\n").rows() == [(1, 2.0, "b")]
    assert scan_four_fields("1,a,2,医药生物制品\n3,a,4,b\n")["3"].to_list() == ["医药生物制品".encode(), b"b"]


def test_count_lines_with_common_prefix_matches_python():
    rng = np.random.default_rng(0)
    for _ in range(500):
        prefix_length = int(rng.integers(8, 30))
        lines = [b"a" * (prefix_length + rng.integers(0, 20)) + b"\n" for _ in range(rng.integers(1, 5))]
        data = bytearray(b"".join(lines))
        data[rng.integers(prefix_length, len(data))] = rng.choice(list(b"ab\n"))
        *lines, remainder = bytes(data).split(b"\n")
        is_uniform = not remainder and all(line.startswith(b"a" * prefix_length) for line in lines)
        assert count_lines_with_common_prefix(bytes(data), prefix_length) == (len(lines) if is_uniform else 0)
