import datetime as dt

import numpy as np

from factorzoo.store.factor_cache import DayValues, FactorCache
from factorzoo.store.workspace import Workspace

DAY = dt.date(2024, 1, 2)


def write_value(cache, digest, column, value):
    cache.write_columns(DAY, digest, DayValues(["600000.SH"], {column: np.array([value])}), {column: "code"})


def test_data_kinds_do_not_overwrite_each_other(tmp_path):
    orders, minutes = (FactorCache(Workspace(tmp_path), kind) for kind in ("orders", "minute_bars"))
    write_value(orders, "order digest", "x", 1.0)
    write_value(minutes, "minute digest", "x", 2.0)
    assert orders.read_columns(DAY, "order digest", {"x": "code"}).columns["x"].tolist() == [1]
    assert minutes.read_columns(DAY, "minute digest", {"x": "code"}).columns["x"].tolist() == [2]
    paths = sorted(path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.parquet"))
    assert paths == ["values/2024-01-02.parquet", "values/minute_bars/2024-01-02.parquet"]


def test_column_is_valid_only_for_its_digest_and_fingerprint(tmp_path):
    cache = FactorCache(Workspace(tmp_path), "orders")
    write_value(cache, "old", "x", 1.0)
    write_value(cache, "old", "y", 2.0)
    assert cache.read_fingerprints(DAY, "old") == {"x": "code", "y": "code"}
    assert cache.read_columns(DAY, "old", {"x": "other code"}) is None
    write_value(cache, "new", "y", 3.0)
    assert cache.read_fingerprints(DAY, "new") == {"y": "code"}
    assert cache.read_columns(DAY, "old", {"x": "code"}) is None
