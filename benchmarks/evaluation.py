"""Tear sheets against Alphalens and qweave. By default, time the summary statistics on random frames.

--workspace DIR   instead, time the whole command there, in hs300, csi500 and csi1000 (a few minutes)
--comparison      instead, time a comparison of 63 factors on 5,000 stocks x 1,500 days
"""

import argparse
import contextlib
import io
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from harness import print_row, time_best_run, time_command, time_process

import factorzoo as fz
from factorzoo.testing import simulate

HORIZONS = (1, 5, 20)
UNIVERSES = ("hs300", "csi500", "csi1000")


def create_frames(stock_count, day_count, factor_count):
    """Return persistent factors, each missing a different 2% of its values, and prices rounded to fen."""
    rng = np.random.default_rng(0)
    dates = pd.bdate_range("2020-01-02", periods=day_count, name="date")
    assets = pd.Index([f"{600000 + index}.SH" for index in range(stock_count)], name="asset")
    prices = np.round(20 * np.exp(rng.normal(0, 0.02, (day_count, stock_count)).cumsum(axis=0)), 2)
    values = rng.standard_normal((factor_count, day_count, stock_count)).cumsum(axis=1)
    values = values.reshape(factor_count, -1)
    values[rng.random(values.shape) < 0.02] = np.nan
    columns = {f"f{index}": column for index, column in enumerate(values)}
    factors = pd.DataFrame(columns, pd.MultiIndex.from_product([dates, assets]))
    return factors, pd.DataFrame(prices, dates, assets)


def build_alphalens_data(factor, prices):
    from alphalens import utils

    with contextlib.redirect_stdout(io.StringIO()):
        return utils.get_clean_factor_and_forward_returns(
            factor, prices, periods=HORIZONS, filter_zscore=None, max_loss=1
        )


def benchmark_statistics(stock_count, day_count):
    import polars as pl
    import qweave
    from alphalens import performance

    factors, prices = create_frames(stock_count, day_count, factor_count=10)
    factor = factors["f0"].dropna()
    size = f"{stock_count:,} stocks x {day_count:,} days"

    def compute_alphalens_statistics():
        """Compute a subset of the summary, which also has the Pearson IC and simulated portfolios."""
        data = build_alphalens_data(factor, prices)
        performance.factor_information_coefficient(data)
        performance.mean_return_by_quantile(data)
        performance.factor_alpha_beta(data)
        for horizon in HORIZONS:
            performance.factor_rank_autocorrelation(data, horizon)
            for quantile in (1, 5):
                performance.quantile_turnover(data["factor_quantile"], quantile, horizon)

    seconds = time_best_run(lambda: fz.tearsheet(factor, prices).summary, 5)
    print_row(
        f"Statistics of one factor, {size}",
        seconds,
        "Alphalens",
        time_best_run(compute_alphalens_statistics, 1),
    )

    # qweave's time excludes computing the forward returns and building its Polars frame.
    returns = {
        f"ret_{horizon}": (prices.shift(-horizon) / prices - 1).to_numpy().ravel() for horizon in HORIZONS
    }
    table = pl.from_pandas(factors.assign(**returns).reset_index())
    qweave_seconds = time_best_run(
        lambda: qweave.evaluate(table, "asset", "date", list(factors), quantiles=5, cost_bps=13), 2
    )
    seconds = time_best_run(lambda: fz.tearsheet(factors, prices).summary)
    print_row(f"Statistics of ten factors, {size}", seconds, "qweave", qweave_seconds)


def render_alphalens_tearsheets(directory):
    """Render Alphalens's full tear sheet of each universe to PNG, from the values saved in `directory`."""
    import matplotlib

    matplotlib.use("agg")
    import matplotlib.pyplot as plt
    from alphalens import tears

    plt.show = lambda: plt.savefig(io.BytesIO(), format="png", dpi=72)
    prices = pd.read_parquet(directory / "prices.parquet")
    for universe in UNIVERSES:
        factor = pd.read_parquet(directory / f"{universe}.parquet")["factor"]
        tears.create_full_tear_sheet(build_alphalens_data(factor, prices))


def benchmark_command(workspace, directory):
    zoo = fz.Zoo(workspace)
    tearsheet, market = zoo.tearsheet("reversal", universe=UNIVERSES), zoo.engine().market
    entry_prices = fz.Panel(market.dates, market.assets, fz.Trading(market).marks).frame().shift(-1)
    entry_prices.to_parquet(directory / "prices.parquet")
    options = []
    for universe in UNIVERSES:
        values = tearsheet.view(universe).values.stack().dropna()
        values.to_frame("factor").to_parquet(directory / f"{universe}.parquet")
        options += ["-u", universe]
    seconds, memory = min(
        time_command("-w", workspace, "tearsheet", "reversal", *options, "-o", directory) for _ in range(3)
    )
    alphalens_seconds, _ = time_process(__file__, "--render-alphalens", directory)
    job = f"`tearsheet reversal` in three universes, {market.shape[1]:,} stocks x {market.shape[0]:,} days"
    print_row(job, seconds, "Alphalens's full tear sheets", alphalens_seconds, memory)


def create_comparison_workspace(workspace):
    zoo, simulation = fz.Zoo(workspace), simulate(5000, 1500, start="2018-01-02")
    zoo.import_bars(simulation.bars())
    for universe in ("hs300", "csi1000"):
        zoo.import_members(simulation.members(universe), universe)
    entry = {"each": {"n": list(range(1, 64))}, "use": "past_return", "with": {"window": "{n}"}, "smooth": 20}
    registry = yaml.safe_dump({"factors": {"past_{n}": entry | {"tags": ["many"]}}})
    (workspace / "registry.yaml").write_text(registry, encoding="utf-8")


def benchmark_comparison(directory):
    workspace = directory / "zoo"
    time_process(__file__, "--create-workspace", workspace)  # in a child process, to exclude its memory
    for name, options in {"the three default universes": (), "all stocks": ("-u", "all")}.items():
        arguments = ["-w", workspace, "tearsheet", "--tag", "many", *options, "-o", directory / "output"]
        seconds, memory = time_command(*arguments)
        print_row(f"Comparison and pages of 63 factors, 5,000 x 1,500, {name}", seconds, memory=memory)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--workspace", type=Path)
    parser.add_argument("--comparison", action="store_true")
    parser.add_argument("--render-alphalens", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--create-workspace", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as temporary_directory:
        if arguments.render_alphalens:
            render_alphalens_tearsheets(arguments.render_alphalens)
        elif arguments.create_workspace:
            create_comparison_workspace(arguments.create_workspace)
        elif arguments.comparison:
            benchmark_comparison(Path(temporary_directory))
        elif arguments.workspace:
            benchmark_command(arguments.workspace, Path(temporary_directory))
        else:
            benchmark_statistics(3000, 750)
            benchmark_statistics(300, 250)


if __name__ == "__main__":
    main()
