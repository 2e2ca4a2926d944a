"""Every later version must open this small, simulated, format-1 workspace. Never regenerate it."""

import zipfile
from pathlib import Path

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import factorzoo as fz

FACTORS = ["lms", "lms_price", "lms_last30", "ost", "mine", "size", "k", "boosted", "linear"]


@pytest.fixture
def zoo(tmp_path):
    with zipfile.ZipFile(Path(__file__).with_name("format_1.zip")) as archive:
        archive.extractall(tmp_path)
    return fz.Zoo(tmp_path / "zoo")


@pytest.mark.parametrize("keep_derived", [True, False])
@pytest.mark.parametrize("names", [FACTORS, [*FACTORS, "network"]], ids=["without torch", "torch"])
def test_format_1_workspace_gives_its_stored_values(zoo, tmp_path, keep_derived, names):
    if "network" in names:
        pytest.importorskip("torch")
    if not keep_derived:
        for path in [*tmp_path.glob("zoo/values/*"), *tmp_path.rglob("predictions.npz")]:
            path.unlink()
    expected = pd.read_parquet(tmp_path / "expected.parquet", columns=names)
    values = zoo.compute(names, daily=True)
    assert values.index.tolist() == expected.index.tolist()
    assert expected.count().min() > 0
    assert_allclose(values, expected, rtol=1e-4, atol=1e-6)


def test_format_1_workspace_keeps_members_and_import_history(zoo):
    engine = zoo.engine()
    assert engine.members("hs300")[0].sum() == 3
    assert len(zoo.status().imports) == 6
    corrected = zoo.compute("lms", daily=True)
    zoo.remove(6)
    assert len(zoo.compute("lms", daily=True).compare(corrected)) == 1
