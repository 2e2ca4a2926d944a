"""The demo's steps. It uses a separate workspace, never the user's."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import factorzoo as fz
from factorzoo.testing import Simulation, orders_frame, simulate

STOCK_COUNT, DAY_COUNT, ORDERS_PER_STOCK = 180, 160, 1500
SIGNAL = 0.0015
"""The simulated effect: tomorrow's return rises by this much per standard deviation of order splitting."""

_REGISTRY = f"""\
factors:
  noise:  # One draw in twenty looks significant in any one test. This seed is an ordinary one.
    use: seeded_noise
    with: {{seed: 3}}
    about: Noise, which should find nothing.
universes:
  microcap:  # scaled down with the market
    use: smallest
    with: {{by: total_cap, count: {STOCK_COUNT * 3 // 10}}}
    override: true
"""


def run_demo(output: Path) -> str:
    """Write the demo into the directory `output`, and return the summary to print."""
    zoo, enclosing_workspace = fz.Zoo(output / "zoo"), fz.Zoo(output).workspace
    if zoo.workspace.root.exists() and not zoo.workspace.read_manifest().simulated:
        raise _build_occupied_error(zoo.workspace.root)
    if enclosing_workspace.exists and not enclosing_workspace.read_manifest().simulated:
        raise _build_occupied_error(enclosing_workspace.root)
    if not zoo.workspace.exists:
        output.mkdir(parents=True, exist_ok=True)
        # Staged and then moved, so that no workspace ever holds simulated data without saying so.
        with TemporaryDirectory(prefix=".building-", dir=output) as staging_directory:
            _create_workspace(Path(staging_directory)).rename(zoo.workspace.root)
    tear_sheet = zoo.tearsheet(
        ["lms", "memo", "ost", "noise"], universe=["hs300", "csi1000", "microcap"], command="factorzoo demo"
    )
    page_path = tear_sheet.save(output)
    return (
        f"{tear_sheet}\n"
        f"It has {STOCK_COUNT} stocks over {DAY_COUNT} days, and one standard deviation of order "
        f"splitting adds {SIGNAL:.2%} to the\nnext day's return. "
        "lms, memo and ost measure splitting; noise is a control.\n"
        f'Try other commands on it with --workspace "{zoo.workspace.root}".\n'
        f"Open {page_path.absolute()}"
    )


def _build_occupied_error(directory: Path) -> fz.FactorzooError:
    return fz.FactorzooError(
        f"{directory} holds data that is not the demo's. Choose another directory with -o."
    )


def _create_workspace(staging_directory: Path) -> Path:
    """Write the files that a vendor would, import them, and return the workspace's path."""
    zoo = fz.Zoo(staging_directory / "zoo")
    simulation = simulate(STOCK_COUNT, DAY_COUNT, signal=SIGNAL, start="2024-01-02")
    _write_orders(simulation, staging_directory / "orders")
    zoo.import_orders(staging_directory / "orders")
    simulation.bars().to_csv(staging_directory / "bars.csv", index=False)
    zoo.import_bars(staging_directory / "bars.csv")
    for universe in ("hs300", "csi1000"):
        simulation.members(universe).to_csv(staging_directory / f"{universe}.csv", index=False)
        zoo.import_members(staging_directory / f"{universe}.csv", universe)
    (zoo.workspace.root / "registry.yaml").write_text(_REGISTRY, encoding="utf-8")
    with zoo.workspace.edit_manifest() as manifest:
        manifest.simulated = True
    return zoo.workspace.root


def _write_orders(simulation: Simulation, directory: Path) -> None:
    def write_day(row: int) -> None:
        batch = simulation.orders(row, ORDERS_PER_STOCK)
        orders_frame(batch).write_parquet(
            directory / f"{batch.date}.parquet", compression="lz4", statistics=False
        )

    directory.mkdir()
    with fz.progress("Simulating orders", DAY_COUNT) as advance, ThreadPoolExecutor(fz.cores()) as executor:
        for _ in executor.map(write_day, range(DAY_COUNT)):
            advance(1)
