"""Reduction of one universe's daily series to the metrics of the summary table."""

import math

import factorzoo as fz
from factorzoo import stats
from factorzoo.backtest import BacktestResult
from factorzoo_evaluation.analysis import PortfolioSeries, Record, UniverseAnalysis
from factorzoo_evaluation.context import EvaluationContext


def summarize_portfolio(
    context: EvaluationContext, portfolio: PortfolioSeries | BacktestResult, rows: slice
) -> stats.Performance:
    """Return the performance of `portfolio` on the dates in `rows`."""
    return stats.summarize_performance(
        portfolio.returns[rows], portfolio.turnover[rows], context.months[rows], context.periods_per_year
    )


def compute_main_metrics(analysis: UniverseAnalysis, rows: slice) -> list[Record]:
    """Return a record per horizon with the rank IC and portfolio metrics, or the reason for their absence."""
    context = analysis.context
    if skip_reason := analysis.find_skip_reason(rows):
        return [{"horizon": horizon, "days": 0, "reason": skip_reason} for horizon in context.horizons]

    performances = {
        name: summarize_portfolio(context, portfolio, rows) for name, portfolio in analysis.portfolios.items()
    }
    portfolio_metrics = {name: performance.annual_return for name, performance in performances.items()} | {
        "long_short_net_sharpe": performances["long_short_net"].sharpe,
        "long_turnover": performances["long_excess"].turnover,
        "stocks": compute_mean_stock_count(analysis, rows),
    }
    records = []
    for horizon in context.horizons:
        rank_ic = _summarize_ic(analysis, analysis.get_rank_ic(horizon)[rows], horizon)
        records.append(
            {
                "horizon": horizon,
                "rank_ic": rank_ic.mean,
                "rank_ic_t": rank_ic.t,
                "rank_ic_p": rank_ic.p_value,
                "rank_ic_std": rank_ic.std,
                "rank_icir": rank_ic.ir,
                "rank_icir_annual": rank_ic.annual_ir,
                "rank_ic_win": rank_ic.win_rate,
                **portfolio_metrics,
                "days": rank_ic.day_count,
                "reason": _explain_missing_ic(analysis, rank_ic, horizon, rows),
            }
        )
    return records


def compute_all_metrics(analysis: UniverseAnalysis, rows: slice) -> list[Record]:
    """Return `compute_main_metrics` extended with the Pearson IC and Alphalens's statistics."""
    records = compute_main_metrics(analysis, rows)
    if analysis.find_skip_reason(rows):
        return records
    return [record | _compute_alphalens_metrics(analysis, record["horizon"], rows) for record in records]


def compute_mean_stock_count(analysis: UniverseAnalysis, rows: slice) -> float:
    """Return the mean number of stocks with a value, over the evaluated dates in `rows`."""
    return stats.compute_mean(analysis.value_counts[rows][analysis.is_evaluated[rows]])


def _compute_alphalens_metrics(analysis: UniverseAnalysis, horizon: int, rows: slice) -> Record:
    series = analysis.series_by_horizon[horizon].select_rows(rows)
    ic = _summarize_ic(analysis, series.ic, horizon)
    alpha, beta = stats.compute_alpha_beta(
        series.factor_returns, series.market_returns, analysis.context.periods_per_year / horizon
    )
    return {
        "ic": ic.mean,
        "ic_t": ic.t,
        "icir": ic.ir,
        "icir_annual": ic.annual_ir,
        "alpha": alpha,
        "beta": beta,
        "top_excess": stats.compute_mean(series.group_excess[:, -1]),
        "bottom_excess": stats.compute_mean(series.group_excess[:, 0]),
        "top_turnover": stats.compute_mean(series.group_turnover[:, -1]),
        "bottom_turnover": stats.compute_mean(series.group_turnover[:, 0]),
        "autocorrelation": stats.compute_mean(series.autocorrelation),
    }


def _summarize_ic(analysis: UniverseAnalysis, daily_ic: fz.Floats, horizon: int) -> stats.IcSummary:
    return stats.summarize_ic(
        daily_ic, horizon, direction=analysis.direction, periods_per_year=analysis.context.periods_per_year
    )


def _explain_missing_ic(
    analysis: UniverseAnalysis, summary: stats.IcSummary, horizon: int, rows: slice
) -> str:
    """Return why `summary` lacks its mean or its t-statistic, or an empty string if it has both."""
    if summary.day_count:
        return "too few days for a t-statistic" if math.isnan(summary.t) else ""
    first_signal_row = rows.start + analysis.is_evaluated[rows].argmax()
    if first_signal_row + analysis.context.trading.lag + horizon >= len(analysis.is_evaluated):
        return "the horizon runs past the data"
    return "the returns are constant"
