from pathlib import Path

import pytest

import factorzoo as fz

REAL_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def real_data():
    """The directory of real vendor files, which must not be redistributed with the project."""
    if not REAL_DATA.is_dir():
        pytest.skip("real data is not available")
    return REAL_DATA


@pytest.fixture(scope="session")
def real_workspace(real_data, tmp_path_factory):
    """A workspace with the real 2016-2020 bars and index members. Tests must not modify it."""
    root = tmp_path_factory.mktemp("real") / "zoo"
    zoo = fz.Zoo(root)
    zoo.import_bars(sorted((real_data / "market-2016-2020").glob("daily_*.parquet")))
    for universe, name in {"hs300": "csi300", "csi500": "csi500", "csi1000": "csi1000"}.items():
        zoo.import_members(real_data / "members" / f"qlib_{name}.txt", universe=universe)
    return root


@pytest.fixture(autouse=True)
def _unset_workspace_variable(monkeypatch):
    monkeypatch.delenv("FACTORZOO_WORKSPACE", raising=False)


@pytest.fixture
def zoo(tmp_path):
    return fz.Zoo(tmp_path / "zoo")


@pytest.fixture(params=["polars", "scanner"])
def either_parser(request, monkeypatch):
    """Runs a test with each CSV parser. By default only large files reach the scanner."""
    if request.param == "scanner":
        monkeypatch.setattr("factorzoo.files.parsing.MIN_SCANNED_BYTES", 0)
    return request.param
