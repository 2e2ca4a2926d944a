import json

import pandas as pd
import pytest

from factorzoo.cli import main
from factorzoo.testing import simulate
from tests.support import create_workspace


@pytest.fixture
def run_command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run_command(line, status=0):
        with pytest.raises(SystemExit) as exit_info:
            main(line.split())
        output = capsys.readouterr()
        assert (exit_info.value.code or 0) == status, output
        return output.err if status else output.out

    return run_command


def test_catalogue_commands_need_no_workspace(run_command, tmp_path):
    assert len(json.loads(run_command("list --tag orderflow --json"))) == 63
    assert "smooth: 20" in run_command("show lms")
    assert "orderflow" in run_command("plugins")
    assert all(command in run_command("--help") for command in ("demo", "import", "study", "train", "check"))
    assert not list(tmp_path.iterdir())


def test_compute_without_output_updates_stored_values(run_command, tmp_path):
    zoo = create_workspace(tmp_path / "zoo", simulate(6, 30), range(25))
    last = zoo.compute("lms")["lms"].unstack().iloc[-1]
    assert f"lms: {last.count()} stocks on {last.name.date()}" in run_command("compute")
    assert zoo.engine().run(zoo.catalogue.select(tags="orderflow")).computed_days == 0


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_compute_output_equals_python_result(run_command, tmp_path, suffix):
    zoo = create_workspace(tmp_path / "elsewhere", simulate(6, 30), range(12))
    run_command(f"compute lms reversal -o out.{suffix} --workspace elsewhere")
    written = getattr(pd, f"read_{suffix}")(tmp_path / f"out.{suffix}").astype({"date": "datetime64[ns]"})
    pd.testing.assert_frame_equal(written, zoo.compute(["lms", "reversal"]).reset_index())


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compute lsm", "Did you mean 'lms'"),
        ("compute --tag orderflw", "Did you mean 'orderflow'"),
        ("compute", "Name at least one factor"),
        ("compute lms", "factorzoo import orders"),
        ("compute reversal -w nowhere", "no workspace"),
        ("compute reversal -o out.xlsx", ".csv or .parquet"),
        ("compute reversal --start 1/2/2021", "year first"),
        ("compute reversal --start 2022-01-01 --end 2021-01-01", "must not be after `end`"),
        ("tearsheet reversal -u csi500", "--universe csi500"),
        ("--plugin missing.py list", "does not exist"),
    ],
)
def test_error_names_cause_and_remedy(run_command, tmp_path, line, message):
    create_workspace(tmp_path / "zoo", simulate(6, 30))
    assert message in run_command(line, status=1)
