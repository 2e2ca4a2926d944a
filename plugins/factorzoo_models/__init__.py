"""Models: factor synthesis (因子合成) and trend prediction (趋势预测)."""

from collections.abc import Callable

import factorzoo as fz
from factorzoo_models.linear import EqualWeight, Ridge, Svm
from factorzoo_models.recurrent import Lstm, LstmClassifier
from factorzoo_models.trees import Lightgbm, Xgboost
from factorzoo_models.trend import study_trend


@fz.hookimpl
def register_models() -> list[object]:
    return [EqualWeight, Ridge, Lightgbm, Xgboost, Lstm, LstmClassifier, Svm]


@fz.hookimpl
def register_commands() -> dict[str, Callable[..., object]]:
    return {"study trend": study_trend}
