"""Expansion of directories, glob patterns and archives."""

import gzip
import io
import tarfile
import zipfile

import numpy as np
import py7zr
import pytest

import factorzoo as fz
from factorzoo.files import ARCHIVE_SUFFIXES, expand_sources

RANDOM_BYTES = np.random.default_rng(0).bytes(60_000)


def create_archive(suffix, members):
    stream = io.BytesIO()
    if suffix == "zip":
        with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in members.items():
                archive.writestr(name, data)
    elif suffix == "7z":
        with py7zr.SevenZipFile(stream, "w", filters=[{"id": py7zr.FILTER_LZMA2, "preset": 1}]) as archive:
            for name, data in members.items():
                archive.writestr(data, name)
    elif suffix in ("tar", "tgz"):
        with tarfile.open(fileobj=stream, mode="w:gz" if suffix == "tgz" else "w") as archive:
            for name, data in members.items():
                entry = tarfile.TarInfo(name)
                entry.size = len(data)
                archive.addfile(entry, io.BytesIO(data))
    else:
        return gzip.compress(b"".join(members.values()))
    return stream.getvalue()


def read_sources(inputs):
    return {source.filename: source.read() for source in list(expand_sources(inputs))}


def test_expand_sources_skips_duplicates_and_system_files(tmp_path):
    for name in (
        "a.csv",
        "in/b.csv",
        ".DS_Store",
        "~$a.xlsx",
        "__MACOSX/._a.csv",
        "zoo/workspace.json",
        "[1].csv",
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("x")
    sources = expand_sources([tmp_path / "[1].csv", tmp_path, tmp_path / "**" / "*.csv"])
    assert [(source.filename, source.is_explicit) for source in sources] == [
        ("[1].csv", True),
        ("a.csv", False),
        ("b.csv", False),
    ]


@pytest.mark.parametrize("inner", ["zip", "7z", "tgz"])
@pytest.mark.parametrize("outer", ["zip", "7z", "tgz"])
def test_expand_sources_opens_nested_archives(tmp_path, monkeypatch, outer, inner):
    monkeypatch.setattr("factorzoo.files.sources.MAX_IN_MEMORY_BYTES", 1000)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    members = {
        f"d/in.{inner}": create_archive(inner, {"逐笔.csv": RANDOM_BYTES, "b.csv": b"b"}),
        "c.csv.gz": gzip.compress(b"c"),
    }
    path = tmp_path / f"out.{outer}"
    path.write_bytes(create_archive(outer, {**members, "__MACOSX/d/._in.zip": b"metadata"}))
    assert read_sources(path) == {"逐笔.csv": RANDOM_BYTES, "b.csv": b"b", "c.csv": b"c"}


def test_zip_member_name_is_decoded_from_gbk(tmp_path):
    name = "逐笔委托.csv"
    path = tmp_path / "a.zip"
    path.write_bytes(
        create_archive("zip", {"xxxxxxxx.csv": b"a"}).replace(b"xxxxxxxx.csv", name.encode("gbk"))
    )
    assert read_sources(path) == {name: b"a"}


def test_large_tgz_is_verified_before_first_member(tmp_path):
    data = bytearray(create_archive("tgz", {"a.csv": np.random.default_rng(0).bytes(2 << 20)}))
    data[30_000] ^= 1
    path = tmp_path / "a.tgz"
    path.write_bytes(data)
    with pytest.raises(fz.FactorzooError, match="corrupt or truncated"):
        next(expand_sources(path))


@pytest.mark.parametrize("suffix", ["zip", "tgz"])
def test_member_name_is_not_used_as_path(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr("factorzoo.files.sources.MAX_IN_MEMORY_BYTES", 10)
    input_directory = tmp_path / "in"
    input_directory.mkdir()
    monkeypatch.chdir(input_directory)
    path = input_directory / f"a.{suffix}"
    path.write_bytes(create_archive(suffix, {"../up.csv": RANDOM_BYTES, f"{tmp_path}/top.csv": RANDOM_BYTES}))
    assert read_sources(path) == {"up.csv": RANDOM_BYTES, "top.csv": RANDOM_BYTES}
    assert sorted(tmp_path.rglob("*")) == [input_directory, path]


@pytest.mark.parametrize("suffix", ["zip", "7z", "tgz", "gz", "xlsx"])
def test_archive_is_rejected_above_expansion_limit(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr("factorzoo.files.archive_support.EXPANSION_ALLOWANCE_BYTES", 1 << 20)
    path = tmp_path / f"a.{suffix}"
    path.write_bytes(create_archive(suffix.replace("xlsx", "zip"), {"a.csv": bytes(8 << 20)}))
    with pytest.raises(fz.FactorzooError, match="the limit for its size"):
        read_sources(path)


def test_archive_is_rejected_above_nesting_limit(tmp_path):
    data = b"a"
    for _ in range(6):
        data = create_archive("zip", {"a.zip": data})
    path = tmp_path / "a.zip"
    path.write_bytes(data)
    with pytest.raises(fz.FactorzooError, match="more than 4 levels deep"):
        read_sources(path)


@pytest.mark.parametrize("suffix", ["zip", "7z", "tgz", "gz"])
@pytest.mark.parametrize("corruption", ["truncated", "modified"])
def test_archive_is_rejected_if_corrupt(tmp_path, suffix, corruption):
    data = create_archive(suffix, {"a.csv": RANDOM_BYTES})
    tail = b"??" + data[30_002:] if corruption == "modified" else b""
    path = tmp_path / f"a.{suffix}"
    path.write_bytes(data[:30_000] + tail)
    with pytest.raises(fz.FactorzooError, match="corrupt or truncated"):
        read_sources(path)


def test_archive_is_rejected_if_encrypted(tmp_path):
    with py7zr.SevenZipFile(tmp_path / "a.7z", "w", password="secret") as archive:
        archive.writestr(b"a", "a.csv")
    with pytest.raises(fz.FactorzooError, match="requires a password"):
        read_sources(tmp_path / "a.7z")


def test_zip_member_name_falls_back_to_cp437(tmp_path):
    path = tmp_path / "a.zip"
    path.write_bytes(create_archive("zip", {"cafX.csv": b"a"}).replace(b"cafX", "café".encode("cp437")))
    assert read_sources(path) == {"café.csv": b"a"}


@pytest.mark.parametrize("suffix", ARCHIVE_SUFFIXES)
def test_progress_fractions_sum_to_one(tmp_path, suffix):
    members = {"a.csv": RANDOM_BYTES, "b.csv": RANDOM_BYTES[::-1] * 3}
    (tmp_path / f"archive{suffix}").write_bytes(create_archive(suffix.removeprefix("."), members))
    (tmp_path / "plain.csv").write_bytes(RANDOM_BYTES)
    fractions = []
    sources = list(expand_sources(tmp_path, advance=fractions.append))
    assert len(fractions) == len(sources)
    if suffix != ".tgz":  # the size of the tar inside is an estimate
        assert sum(fractions) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "gbk", "utf-16"])
def test_read_text_decodes_supported_encoding(tmp_path, encoding):
    (tmp_path / "a.txt").write_text("逐笔委托", encoding=encoding)
    (source,) = expand_sources(tmp_path)
    assert source.read_text() == "逐笔委托"
