"""Conversion of bytes to text. Every user's file, file name and registry is decoded here."""

from typing import NamedTuple

from factorzoo._utils.errors import FactorzooError

# GB18030 is a superset of GBK and GB2312.
_CODEC_BY_NAME = {
    "utf-8": "utf-8",
    "utf8": "utf-8",
    "gbk": "gb18030",
    "gb2312": "gb18030",
    "gb18030": "gb18030",
}
_BOM_CODECS = ("utf-8", "utf-16le", "utf-16be")


class DecodedText(NamedTuple):
    """Text without its byte order mark (BOM), and the name of the codec that decoded it."""

    text: str
    encoding: str


def parse_encoding(name: str | None) -> str | None:
    """Return the codec for the option `encoding`. None stays None."""
    if name is not None and name.lower() not in _CODEC_BY_NAME:
        raise FactorzooError(f"`encoding` must be 'utf-8' or 'gbk', got {name!r}. UTF-16 needs no option.")
    return name and _CODEC_BY_NAME[name.lower()]


def decode_bytes(data: bytes, encoding: str | None = None) -> DecodedText | None:
    """Decode `data` as its BOM says, else as `encoding`, else as UTF-8 or GBK. Return None if that fails."""
    from bs4.dammit import UnicodeDammit

    if not data:
        return DecodedText("", "utf-8")
    candidates = [encoding] if encoding else ["utf-8", "gb18030"]
    # Latin-1 accepts any bytes, so it ends the search before the library guesses or replaces characters.
    result = UnicodeDammit(data, user_encodings=[*candidates, "latin-1"])
    bom_codec = result.detector.sniffed_encoding
    accepted_codecs = [bom_codec] if bom_codec in _BOM_CODECS else candidates
    if result.original_encoding not in accepted_codecs:
        return None
    return DecodedText(result.unicode_markup or "", result.original_encoding or "utf-8")


def decode_text(data: bytes, name: str, encoding: str | None = None) -> str:
    """Decode `data` as `decode_bytes` does, or raise an error that names the file `name`."""
    decoded = decode_bytes(data, encoding)
    if decoded is None:
        raise FactorzooError(f"{name} is not text in {describe_encoding(encoding)}. Save it again as UTF-8.")
    return decoded.text


def describe_encoding(encoding: str | None) -> str:
    """Return the encodings that `decode_bytes` tries, for a message."""
    return f"{encoding}, which --encoding specifies" if encoding else "UTF-8, GBK or UTF-16"
