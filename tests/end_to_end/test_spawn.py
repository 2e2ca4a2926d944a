"""A user's script that starts processes of its own."""

import os
import subprocess
import sys

import pytest

SCRIPT = """
import multiprocessing, sys
from concurrent.futures import ProcessPoolExecutor
import pytest
from pandas.testing import assert_frame_equal
import factorzoo as fz
from factorzoo.testing import orders_frame, simulate

@fz.order_factor()
def order_count(orders):
    return len(orders)

def run_pool(zoo, simulation):
    with ProcessPoolExecutor(2) as workers:
        days = [orders_frame(simulation.orders(row, 1500)) for row in (2, 3, 4)]
        assert sorted(report.number for report in workers.map(zoo.import_orders, days)) == [3, 4, 5]
        names = ["lms", "order_count", "reversal"]
        for name, values in zip(names, workers.map(zoo.compute, names)):
            assert_frame_equal(values, zoo.compute(name))
        error = workers.submit(zoo.import_bars, __file__).exception()
        assert isinstance(error, fz.ImportRefusedError) and "no known layout" in str(error), error
        assert list(error.report.refused) == [__file__]

def run_cluster(zoo, simulation):
    from distributed import Client, LocalCluster

    local = LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None,
                         scheduler_kwargs={"dashboard_address": "127.0.0.1:0"})
    with local, Client(local) as client:
        remote_values = zoo.compute(["lms", "order_count"], daily=True, scheduler=client)
    orders = [orders_frame(simulation.orders(row, 1500)) for row in (0, 1)]
    assert_frame_equal(remote_values, fz.compute(["lms", order_count], orders=orders, daily=True))

def run_fork(zoo, simulation):
    with multiprocessing.get_context("fork").Pool(1) as workers:
        for method, argument in [(zoo.compute, "reversal"), (zoo.import_bars, simulation.bars())]:
            with pytest.raises(fz.FactorzooError, match="spawn"):
                workers.apply_async(method, [argument]).get(60)

if __name__ == "__main__":
    multiprocessing.set_start_method("spawn")
    zoo, simulation = fz.Zoo("工作 区"), simulate(6, 30)
    zoo.register(order_count)
    zoo.import_bars(simulation.bars())
    zoo.import_orders([orders_frame(simulation.orders(row, 1500)) for row in (0, 1)])
    globals()[f"run_{sys.argv[1]}"](zoo, simulation)
"""


@pytest.mark.parametrize(
    "mode",
    [
        "pool",
        "cluster",
        pytest.param("fork", marks=pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")),
    ],
)
def test_subprocesses_give_same_values_or_clear_error(tmp_path, mode):
    if mode == "cluster":
        pytest.importorskip("distributed")
    (script := tmp_path / "script.py").write_text(SCRIPT, encoding="utf-8")
    process = subprocess.run(
        [sys.executable, script, mode], cwd=tmp_path, capture_output=True, timeout=300, check=False
    )
    assert process.returncode == 0, process.stderr.decode(errors="replace")
