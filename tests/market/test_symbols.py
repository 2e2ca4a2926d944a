import pytest

from factorzoo.market import board, parse_symbol


@pytest.mark.parametrize(
    "text",
    [
        "600000.SH",
        "SH600000",
        "sh.600000",
        "sh600000",
        "600000.XSHG",
        "600000.SS",
        "SH#600000",
        "'600000",
        " 600000 ",
        "600000.0",
        '="600000"',
    ],
)
def test_parse_symbol_accepts_vendor_formats(text):
    assert parse_symbol(text) == ("600000.SH", "stock")


@pytest.mark.parametrize(
    ("text", "code", "kind"),
    [
        ("1", "000001.SZ", "stock"),
        ("000001.XSHE", "000001.SZ", "stock"),
        ("000001.SH", "000001.SH", "index"),
        ("399300", "399300.SZ", "index"),
        ("920001", "920001.BJ", "stock"),
        ("835185.BJ", "835185.BJ", "stock"),
        ("900901", "900901.SH", "B share"),
        ("200002", "200002.SZ", "B share"),
        ("510300", "510300.SH", "fund or bond"),
        ("123001.SZ", "123001.SZ", "fund or bond"),
    ],
)
def test_parse_symbol_identifies_security_kind(text, code, kind):
    assert parse_symbol(text) == (code, kind)


@pytest.mark.parametrize("text", ["SHT00018", "AAPL", "", "0", "6000001", "0700.HK"])
def test_parse_symbol_returns_none_for_other_text(text):
    assert parse_symbol(text) is None


def test_parse_symbol_applies_exchange_to_bare_code():
    assert parse_symbol("000001", "SH").kind == "index"


def test_board_follows_code_prefix():
    codes = ["605001.SH", "003001.SZ", "302132.SZ", "689009.SH", "430047.BJ"]
    assert [board(code) for code in codes] == ["main", "main", "chinext", "star", "beijing"]
