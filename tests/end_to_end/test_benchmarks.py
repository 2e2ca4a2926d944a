"""The benchmarks are not timed here, but they must keep up with the code that they call."""

import subprocess
import sys
from pathlib import Path

BENCHMARK_DIRECTORY = Path(__file__).parents[2] / "benchmarks"


def test_every_benchmark_loads():
    names = sorted(path.stem for path in BENCHMARK_DIRECTORY.glob("*.py"))
    code = f"import {', '.join(names)}; print(len(commands.COMMANDS))"
    assert int(subprocess.check_output([sys.executable, "-c", code], cwd=BENCHMARK_DIRECTORY)) > 0
