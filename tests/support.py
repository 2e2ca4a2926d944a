"""Small simulated workspaces, and the command line as a user runs it."""

import subprocess
import sys

import factorzoo as fz
from factorzoo.testing import orders_frame

SLOW_PLUGIN = """
import time
import factorzoo as fz

@fz.order_factor()
def slow(orders):
    time.sleep(0.015)
    return len(orders)
"""


def create_workspace(root, simulation, order_rows=(), order_count=400):
    """Create a workspace with the simulation's bars and members, and its orders on some days."""
    zoo = fz.Zoo(root)
    zoo.import_bars(simulation.bars())
    for universe in ("hs300", "csi1000"):
        zoo.import_members(simulation.members(universe), universe)
    if order_rows:
        zoo.import_orders([orders_frame(simulation.orders(row, order_count)) for row in order_rows])
    return zoo


def build_command_line(*arguments):
    return [sys.executable, "-m", "factorzoo", *map(str, arguments)]


def run_factorzoo(*arguments, fails=False, **options):
    """Run a command in a process of its own. Return its stdout and stderr."""
    process = subprocess.run(
        build_command_line(*arguments), capture_output=True, timeout=600, check=False, **options
    )
    output = (process.stdout + process.stderr).decode(errors="replace")
    assert bool(process.returncode) == fails, output
    assert "Traceback" not in output
    return output


def install_plugin(directory, package, source, version="1.0"):
    """Write a one-module plugin into `directory` as pip would. Add that to PYTHONPATH to use it."""
    module = package.replace("-", "_")
    metadata_directory = directory / f"{module}-{version}.dist-info"
    metadata_directory.mkdir(parents=True, exist_ok=True)
    (metadata_directory / "METADATA").write_text(
        f"Metadata-Version: 2.1\nName: {package}\nVersion: {version}\n"
    )
    (metadata_directory / "entry_points.txt").write_text(f"[factorzoo]\n{module} = {module}\n")
    (directory / f"{module}.py").write_text(source, encoding="utf-8")
