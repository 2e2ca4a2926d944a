import errno
import json
import os
import signal
import subprocess
import time

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

import factorzoo as fz
from factorzoo.cli import main
from factorzoo.testing import orders_frame, simulate
from tests.support import SLOW_PLUGIN, build_command_line, create_workspace, run_factorzoo

SIMULATION = simulate(8, 30)


@pytest.fixture
def zoo(tmp_path):
    (tmp_path / "slow.py").write_text(SLOW_PLUGIN)
    return fz.Zoo(
        create_workspace(tmp_path / "zoo", SIMULATION, range(30)).workspace.root,
        plugins=[tmp_path / "slow.py"],
    )


@pytest.mark.skipif(os.name == "nt", reason="POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_interrupted_computation_resumes(zoo, tmp_path, name):
    process = subprocess.Popen(
        build_command_line("-w", zoo.workspace.root, "--plugin", tmp_path / "slow.py", "compute", "slow"),
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
    )
    while process.poll() is None and len(list(zoo.workspace.root.glob("values/*.parquet"))) < 3:
        time.sleep(0.005)
    process.send_signal(getattr(signal, name))
    assert b"Traceback" not in process.communicate()[1]
    assert process.returncode != 0
    assert 0 < zoo.engine().run(["slow"]).computed_days <= 27
    sizes = [len(orders) for row in range(30) for orders in SIMULATION.orders(row, 400)]
    assert zoo.compute("slow")["slow"].tolist() == sizes


def test_concurrent_commands_lose_nothing(tmp_path):
    zoo = create_workspace(tmp_path / "zoo", SIMULATION, range(10))
    commands = [("compute", "lms"), ("compute", "island_max")]
    for row in (10, 11):
        orders_frame(SIMULATION.orders(row, 400)).write_parquet(tmp_path / f"{row}.parquet")
        commands.append(("import", "orders", tmp_path / f"{row}.parquet"))
    processes = [
        subprocess.Popen(build_command_line("-w", zoo.workspace.root, *command)) for command in commands
    ]
    assert [process.wait() for process in processes] == [0] * 4
    assert zoo.engine().run(["lms", "island_max"]).computed_days <= 2
    sequential = create_workspace(tmp_path / "sequential", SIMULATION, range(12))
    assert_frame_equal(zoo.compute(["lms", "island_max"]), sequential.compute(["lms", "island_max"]))


@pytest.mark.parametrize(
    "error", [OSError(errno.ENOSPC, "full"), RuntimeError("IO: No space left on device")]
)
def test_full_disk_keeps_earlier_output(zoo, tmp_path, monkeypatch, capsys, error):
    def raise_error(descriptor):
        raise error

    (output := tmp_path / "out.csv").write_text("earlier")
    monkeypatch.setattr(os, "fsync", raise_error)
    for name in ("lms", "reversal"):
        with pytest.raises(SystemExit, match="1"):
            main(["-w", str(zoo.workspace.root), "compute", name, "-o", str(output)])
        assert "disk is full" in capsys.readouterr().err
    assert output.read_text() == "earlier"
    assert not list(tmp_path.rglob("*.draft"))


def test_newer_or_corrupt_workspace_is_not_modified(zoo):
    path = zoo.workspace.root / "workspace.json"
    for content, message in [
        (json.dumps({"format": 2, "future": True}), "Upgrade factorzoo"),
        ('{"format": 1, "imp', "is corrupt"),
    ]:
        path.write_text(content)
        for command in (lambda: zoo.compute("lms"), lambda: zoo.import_bars(SIMULATION.bars()), zoo.status):
            with pytest.raises(fz.FactorzooError, match=message):
                command()
        assert path.read_text() == content


def test_chinese_names_and_spaces_work_on_gbk_console(tmp_path):
    directory = tmp_path / "我的 数据 [1]"
    directory.mkdir()
    SIMULATION.bars().to_csv(directory / "日线 行情.csv", index=False, encoding="gbk")
    options = {
        "env": {**os.environ, "PYTHONIOENCODING": "gbk", "FACTORZOO_WORKSPACE": str(directory / "因子 库")}
    }
    run_factorzoo("import", "bars", directory / "日线 行情.csv", **options)
    (directory / "因子 库" / "registry.yaml").write_text(
        "factors: {反转: {use: reversal, about: 😀}}", encoding="utf-8"
    )
    assert "反转".encode("gbk") in subprocess.check_output(build_command_line("show", "反转"), **options)
    run_factorzoo("compute", "反转", "-o", directory / "结果 1.csv", **options)
    assert pd.read_csv(directory / "结果 1.csv")["反转"].count() > 50


@pytest.mark.parametrize("directory", ["orders", "bars", "models"])
def test_directory_with_user_files_does_not_become_workspace(tmp_path, directory):
    (tmp_path / directory).mkdir()
    (tmp_path / directory / "mine.parquet").write_text("mine")
    with pytest.raises(fz.FactorzooError, match="Select a new directory"):
        create_workspace(tmp_path, SIMULATION)
    assert (tmp_path / directory / "mine.parquet").read_text() == "mine"
    assert not (tmp_path / "workspace.json").exists()
