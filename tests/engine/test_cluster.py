"""A real scheduler and two real worker processes, all bound to loopback."""

import os
import subprocess
import sys
import threading
import time

import pytest
from pandas.testing import assert_frame_equal

import factorzoo as fz
from factorzoo.testing import simulate
from tests.support import SLOW_PLUGIN, create_workspace, install_plugin, run_factorzoo

distributed = pytest.importorskip("distributed")

SIMULATION = simulate(8, 24)


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    directory = tmp_path_factory.mktemp("dask")
    common_arguments = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    common_arguments += ["--scheduler-file", str(directory / "scheduler.json")]

    def start_dask(*arguments):
        return subprocess.Popen(
            [sys.executable, "-m", "dask", *arguments, *common_arguments],
            cwd=directory,
            stderr=subprocess.DEVNULL,
        )

    processes = [start_dask("scheduler", "--port", "0")]
    processes += [start_dask("worker", "--nthreads", "1", "--no-nanny") for _ in range(2)]
    try:
        with distributed.Client(
            scheduler_file=str(directory / "scheduler.json"), timeout=120, set_as_default=False
        ) as client:
            client.wait_for_workers(2, timeout=120)
            yield client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture
def zoo_pair(tmp_path):
    """Two equal workspaces: one for the cluster, one for this machine."""
    (tmp_path / "slow.py").write_text(SLOW_PLUGIN)
    roots = [
        create_workspace(tmp_path / name, SIMULATION, range(24), 1500).workspace.root
        for name in ("remote", "local")
    ]
    return [fz.Zoo(root, plugins=[tmp_path / "slow.py"]) for root in roots]


def test_cluster_values_equal_local_values(cluster, zoo_pair):
    remote, local = zoo_pair
    output = run_factorzoo(
        "-w",
        remote.workspace.root,
        "compute",
        "lms",
        "memo",
        "ost",
        "--scheduler",
        cluster[0].scheduler.address,
    )
    assert "Computed 24" in output
    assert remote.engine().run(["lms", "memo", "ost"]).computed_days == 0
    assert_frame_equal(
        remote.compute(["lms", "memo", "ost"]), local.compute(["lms", "memo", "ost"]), check_exact=True
    )


def test_notebook_function_runs_on_workers(cluster, zoo_pair):
    @zoo_pair[0].register
    @fz.order_factor()
    def process_id(orders):
        return os.getpid()

    assert set(zoo_pair[0].compute("process_id", scheduler=cluster[0])["process_id"]) <= {
        worker.pid for worker in cluster[1]
    }


def test_worker_without_plugin_reports_it(cluster, zoo_pair, tmp_path):
    install_plugin(
        tmp_path / "site",
        "only-here",
        SLOW_PLUGIN + "@fz.hookimpl\ndef register_factors():\n    return [slow]",
    )
    env = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    arguments = (
        "-w",
        zoo_pair[0].workspace.root,
        "compute",
        "slow",
        "--scheduler",
        cluster[0].scheduler.address,
    )
    assert "lacks the plugin only-here" in run_factorzoo(*arguments, env=env, fails=True)


def test_killed_worker_loses_no_values(cluster, zoo_pair):
    (client, workers), (remote, local) = cluster, zoo_pair
    stored_when_killed = []

    def kill_worker_after_first_day():
        deadline = time.monotonic() + 60
        while (
            not (stored := list(remote.workspace.root.glob("values/*.parquet")))
            and time.monotonic() < deadline
        ):
            time.sleep(0.01)
        workers[0].kill()
        stored_when_killed.extend(stored)

    killer = threading.Thread(target=kill_worker_after_first_day)
    killer.start()
    values = remote.compute("slow", scheduler=client)
    killer.join()
    assert 0 < len(stored_when_killed) < 24
    assert_frame_equal(values, local.compute("slow"), check_exact=True)
