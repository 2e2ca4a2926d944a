"""A replication of Lin and Kang's study of next-day direction, on the workspace's bars."""

from pathlib import Path
from typing import Annotated

from typer import Option

import factorzoo as fz
from factorzoo.report import Result

_DEFAULT_OUTPUT = Path("study-trend")
_MAX_COUNT = 1000


def study_trend(
    zoo: fz.Zoo,
    output: Annotated[Path | None, Option("--output", "-o", help="The output directory.")] = _DEFAULT_OUTPUT,
    start: Annotated[str | None, Option(metavar="DATE", help="The first training day.")] = None,
    train_end: Annotated[
        str | None,
        Option(
            metavar="DATE",
            help="The last training day. Default: the paper's if the bars cover its years, else the first "
            "7/9 of the days train.",
        ),
    ] = None,
    end: Annotated[str | None, Option(metavar="DATE", help="The last test day.")] = None,
    universe: Annotated[
        str, Option("--universe", "-u", help="Select among its members on the last training day.")
    ] = "all",
    stocks: Annotated[
        int, Option(help="The maximum number of stocks: the most traded in the training period.")
    ] = 60,
    seeds: Annotated[int, Option(help="The number of seeds with which each model is trained.")] = 3,
    epochs: Annotated[
        int | None, Option(help="The maximum number of epochs of the networks. Default: the registry's.")
    ] = None,
    paper_table: Annotated[
        bool, Option("--paper-table", help="Use the paper's K, D, MACD and RSI, not the trading terminals'.")
    ] = False,
) -> Result:
    """Predict the next day's direction with an attention LSTM, an LSTM and an SVM, as Lin and Kang did."""
    # These modules load pandas.
    from factorzoo_models.trend.experiments import run_experiments
    from factorzoo_models.trend.sample import select_sample
    from factorzoo_models.trend.study import TrendStudy

    for option, value in {"stocks": stocks, "seeds": seeds, "epochs": epochs}.items():
        if value is not None and not 1 <= value <= _MAX_COUNT:
            raise fz.FactorzooError(f"--{option} must be from 1 to {_MAX_COUNT}, got {value}.")
    sample = select_sample(
        zoo.engine(),
        fz.parse_day(start),
        fz.parse_day(train_end),
        fz.parse_day(end),
        universe=universe,
        max_stocks=stocks,
    )
    study = TrendStudy(sample, run_experiments(sample, seeds, epochs, paper_table), paper_table)
    if output:
        study.save(output)
    return study
