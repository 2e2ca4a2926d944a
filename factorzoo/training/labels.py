"""The labels that a model learns to predict."""

import numpy as np

from factorzoo._utils.arrays import Bools, Floats
from factorzoo.market import Trading
from factorzoo.store.models import Label

_TIE_TOLERANCE = 1e-9  # equal raw prices can differ by rounding once they are adjusted


def tradable_returns(trading: Trading, horizon: int, mask: Bools) -> Floats:
    """Return the forward returns under the tear sheets' trading rules; NaN where `mask` is False.

    They depend on later days, so they must never be used as features.
    """
    returns = trading.forward_returns(horizon)
    returns[~(trading.eligible & mask)] = np.nan
    return returns


def labels_from(returns: Floats, kind: Label) -> Floats:
    """Convert forward `returns`, day x stock, to labels. A missing return gives a missing label.

    `kind` is ``rank`` (the standardized rank within the day), ``return`` (unchanged), or ``up`` (0 for a
    negative return, else 1).
    """
    from factorzoo.cross_section import rank, zscore

    if kind == "up":
        return np.where(np.isnan(returns), np.nan, returns >= -_TIE_TOLERANCE)
    if kind == "rank":
        return zscore(rank(returns))
    return returns
