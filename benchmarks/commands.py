"""Every command through the command line and Python, on simulated inputs of several sizes and shapes.

It has no peer: it shows fixed costs, and whether time grows faster than the input.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from harness import time_best_run, time_command

import factorzoo as fz
from factorzoo.testing import orders_frame, simulate, simulate_orders

# Stocks, days of bars, and each stock's orders on one day.
INPUTS = {
    "tiny": (12, 200, [2_000] * 2),
    "usual": (500, 500, [20_000] * 100),
    "ten times": (2_500, 1_000, [20_000] * 1_000),
    "thin stocks, long gaps": (5_000, 200, [300] * 6_600),
    "one huge stock": (12, 4_000, [2_000_003]),
}
COMMANDS = {
    "import bars": (
        "import bars {directory}/bars.csv",
        lambda zoo, directory: zoo.import_bars(directory / "bars.csv"),
    ),
    "import orders": (
        "import orders {directory}/day.csv",
        lambda zoo, directory: zoo.import_orders(directory / "day.csv"),
    ),
    "status": ("status", lambda zoo, _: zoo.status()),
    "compute 63 order factors": (
        "compute --tag orderflow --daily",
        lambda zoo, _: zoo.compute(tag="orderflow", daily=True),
    ),
    "compute 14 technical": (
        "compute --tag technical -o {directory}/out.parquet",
        lambda zoo, _: zoo.compute(tag="technical"),
    ),
    "tearsheet": (
        "tearsheet reversal -u all -o {directory}/sheet",
        lambda zoo, directory: zoo.tearsheet("reversal", universe="all").save(directory / "sheet"),
    ),
    "train ridge": (
        "train ridge --tag technical --name m --horizon 5",
        lambda zoo, _: zoo.train("ridge", tag="technical", name="m", horizon=5),
    ),
    "remove": ("remove 2", lambda zoo, _: zoo.remove(2)),
}


def time_commands(name, directory):
    stocks, days, sizes = INPUTS[name]
    bars = simulate(stocks, days, start="2008-01-02").bars()
    if "gaps" in name:  # every third stock is suspended for the middle half
        middle = bars["date"].between(*bars["date"].quantile([0.25, 0.75]))
        bars = bars[~(middle & (bars["asset"].str[:6].astype(int) % 3 == 0))]
    bars.to_csv(directory / "bars.csv", index=False)
    orders_frame(simulate_orders(np.array(sizes))).write_csv(directory / "day.csv")
    zoo, cells = fz.Zoo(directory / "python"), []
    for line, call in COMMANDS.values():
        python_seconds = time_best_run(lambda call=call: call(zoo, directory), repeat=1)
        seconds, _ = time_command(
            "-w", directory / "cli", *(word.format(directory=directory) for word in line.split())
        )
        cells.append(f"{seconds:.1f} / {python_seconds:.2f}")
    for workspace in ("python", "cli"):
        shutil.rmtree(directory / workspace)
    return cells


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        time_commands("tiny", Path(temporary_directory))  # loads the libraries and the kernels
        names = sys.argv[1:] or list(INPUTS)
        columns = [time_commands(name, Path(temporary_directory)) for name in names]
    print(f"| Seconds: command line / Python | {' | '.join(names)} |\n|---{'|---' * len(names)}|")
    for command_name, *cells in zip(COMMANDS, *columns, strict=True):
        print(f"| {command_name} | {' | '.join(cells)} |")
