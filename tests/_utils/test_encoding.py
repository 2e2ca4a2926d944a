"""Decoding of UTF-8, GBK and UTF-16."""

import random
import subprocess
import sys

import pytest

import factorzoo as fz
from factorzoo._utils.encoding import decode_text, parse_encoding

HEADER = "date,asset,industry\n"
GB2312_CHARACTERS = [
    bytes([lead, trail]).decode("gbk") for lead in range(0xB0, 0xD7) for trail in range(0xA1, 0xFF)
]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
def test_decode_text_round_trips_random_chinese(encoding):
    rng = random.Random(0)
    for _ in range(500):
        word = "".join(rng.choices(GB2312_CHARACTERS, k=rng.randint(1, 8)))
        text = f"日期,代码,行业\n2024-01-02,600000.SH,{word}\n"
        assert decode_text(text.encode(encoding), "a.csv") == text


def test_decode_text_reads_big_endian_utf16():
    assert decode_text("\ufeff银行".encode("utf-16-be"), "a.csv") == "银行"


@pytest.mark.parametrize("word", ["医药", "食品", "煤炭", "茅台", "农贸", "铜", "鞋", "医药II"])
def test_encoding_option_reads_gbk_that_is_also_valid_utf8(word):
    data = f"{HEADER}2024-01-02,600000.SH,{word}\n".encode("gbk")
    assert word not in data.decode("utf-8")
    assert word in decode_text(data, "a.csv", parse_encoding("GBK"))


@pytest.mark.parametrize("text", ["", "café", "créée", "α and β", "±5°", "Банки", "星辉娱乐", "ҽҩ 银行"])
def test_decode_text_reads_utf8_that_is_also_valid_gbk(text):
    assert decode_text(text.encode(), "a.csv") == text


def test_decode_text_obeys_utf8_bom():
    assert decode_text("ҽҩ".encode("utf-8-sig"), "a.csv", parse_encoding("gbk")) == "ҽҩ"


@pytest.mark.parametrize(
    "data",
    [
        b"caf\xe9,1\n",
        bytes(range(256)),
        b"\xef\xbb\xbf" + "银行".encode("gbk"),
        "银行".encode("utf-16")[:-1],
        "银行".encode("utf-32"),
    ],
)
def test_decode_text_rejects_unsupported_bytes_without_logging(data, caplog):
    with pytest.raises(fz.FactorzooError, match=r"a\.csv is not text in UTF-8, GBK or UTF-16"):
        decode_text(data, "a.csv")
    assert not caplog.records


def test_encoding_option_must_be_supported_and_match_the_bytes():
    with pytest.raises(fz.FactorzooError, match="`encoding` must be 'utf-8' or 'gbk', got 'big5'"):
        parse_encoding("big5")
    with pytest.raises(fz.FactorzooError, match="not text in utf-8, which --encoding specifies"):
        decode_text("银行".encode("gbk"), "a.csv", parse_encoding("utf-8"))


def test_catalogue_loads_without_bs4():
    code = "import sys, factorzoo as fz; fz.Zoo().catalogue; sys.exit('bs4' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
