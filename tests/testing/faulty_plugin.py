"""A plugin with at least one fault for each check, and some unusual but valid factors."""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd

import factorzoo as fz
from factorzoo import cross_section

# Bar factors


@fz.bar_factor()
def next_close(bars):
    return bars.close.shift(-1) / bars.close


@fz.bar_factor()
def next_volume(bars):
    return (bars.volume.shift(-1) > bars.volume).where(bars.volume.notna())


@fz.bar_factor()
def next_index_return(bars):
    opens, closes = bars.market.data.index("000905.SH")
    return bars.returns.mul(np.roll(closes / opens, -1), axis=0)


@fz.bar_factor(factors=["lms"])
def next_factor_value(bars):
    return bars.factor("lms").shift(-1)


@fz.bar_factor(fields=["holders"])
def next_user_column(bars):
    return bars.holders.shift(-1)


@fz.bar_factor()
def centred(bars):
    return bars.returns.rolling(11, center=True, min_periods=1).mean()


@fz.bar_factor()
def whole_sample(bars):
    return (bars.turnover - bars.turnover.mean()) / bars.turnover.std()


@fz.bar_factor()
def backfilled(bars):
    return bars.turnover.bfill()


@fz.bar_factor()
def counts_future_listings(bars):
    return cross_section.zscore(bars.turnover.fillna(0))


@fz.bar_factor(lookback=18)
def lookback_one_day_short(bars):
    return bars.turnover.rolling(20).mean()


@fz.bar_factor(lookback=3, traded_only=True)
def lookback_one_bar_short(bars):
    return bars.turnover.rolling(5).mean()


@fz.bar_factor(lookback=20)
def unbounded_lookback(bars):
    return bars.turnover.ewm(span=20).mean()


@fz.bar_factor(lookback=400)
def long_window_understated(bars):
    return bars.turnover.rolling(600, min_periods=300).mean()


@fz.bar_factor()
def on_balance_volume(bars):
    return (np.sign(bars.returns) * bars.turnover).cumsum()


@fz.bar_factor()
def ties_by_position(bars):
    return np.sign(bars.returns).rank(axis=1, method="first")


@fz.bar_factor()
def price_level(bars):
    return bars.close.diff(5)


@fz.bar_factor()
def unseeded(bars):
    return np.random.default_rng().random(bars.market.shape)


@fz.bar_factor()
def writes(bars):
    close = bars.array("close")
    close /= 2
    return close


@fz.bar_factor()
def overrides_read_only_bars(bars):
    close = bars.array("turnover").view()
    close.flags.writeable = True
    close[-1, 3] = 9.0
    return close


@fz.bar_factor()
def infinite(bars):
    return bars.close / (bars.high - bars.low)


@fz.bar_factor()
def needs_trading(bars):
    return np.array([day / day[day > 0].max() for day in bars.array("turnover")])


@fz.bar_factor()
def never_recovers(bars):
    turnover = bars.array("turnover")
    means = turnover.copy()
    for day in range(1, len(means)):
        means[day] = 0.8 * means[day - 1] + 0.2 * turnover[day]
    return means


@fz.bar_factor()
def empty(bars):
    return bars.close * np.nan


@fz.bar_factor()
def misspelled_field(bars):
    return bars.clsoe


@fz.bar_factor()
def undeclared(bars):
    return bars.factor("size")


@fz.bar_factor(factors=["lms_close", "memo", "ma_rule", "beta"], fields=["holders"], lookback=4)
def valid_mixture(bars):
    mixed = bars.factor("lms_close") + bars.factor("memo") * bars.factor("beta") + np.log(bars.holders)
    return mixed.where(bars.factor("ma_rule") == 1).rolling(5, min_periods=1).mean()


@fz.bar_factor(lookback=1250, traded_only=True)
def valid_five_years(bars):
    return bars.close / bars.close.shift(1250)


@fz.bar_factor()
def valid_undeclared_years(bars):
    return bars.returns.rolling(750, min_periods=20).mean()


@fz.bar_factor(traded_only=True)
def valid_slow_mean(bars):
    return bars.close / bars.close.ewm(span=250).mean()


@fz.bar_factor(lookback=0)
def valid_edit(bars):
    limit = (bars.close >= bars.limit_up).astype(float)
    limit[bars.suspended != 0] = np.nan
    return limit


# Order factors

_previous_values = {}


@fz.order_factor()
def keeps_state(orders):
    before = _previous_values.get(orders.asset, np.nan)
    _previous_values[orders.asset] = orders.side.mean()
    return _previous_values[orders.asset] - before


@fz.order_factor()
def samples(orders):
    return np.random.default_rng().choice(orders.qty, 50).mean()


@fz.order_factor()
def sorts_in_place(orders):
    orders.qty.sort()
    return orders.qty[0]


@fz.order_factor()
def overrides_read_only_orders(orders):
    qty = orders.qty
    qty.flags.writeable = True
    qty[0] += 1
    return qty[0]


@fz.order_factor()
def buys_per_sell(orders):
    return (orders.side > 0).sum() / (orders.side < 0).sum()


@fz.order_factor()
def largest_sell(orders):
    return orders.qty[orders.side < 0].max()


@fz.order_factor(columns=["side"])
def undeclared_column(orders):
    return orders.qty.mean()


class AcrossTheBatch:
    inputs = fz.Inputs(orders=("qty",))

    def compute(self, batch):
        return np.diff(batch.offsets) / max(len(batch.qty), 1)


class FirstOrder:
    inputs = fz.Inputs(orders=("qty",))

    def compute(self, batch):
        return batch.qty[batch.offsets[:-1]]


# Models


@dataclass
class ValidModel:
    def fit(self, train, valid, seed):
        rows = np.random.default_rng(seed).choice(len(train), 500)
        self.weights = np.linalg.lstsq(train.table(rows), train.labels[rows])[0]

    def predict(self, data):
        return data.table() @ self.weights

    def save(self, directory):
        (directory / "weights.json").write_text(json.dumps(self.weights.tolist()))

    def load(self, directory):
        self.weights = np.array(json.loads((directory / "weights.json").read_text()))


class IgnoresItsSeed(ValidModel):
    def fit(self, train, valid, seed):
        super().fit(train, valid, None)


class LoadsPartially(ValidModel):
    def load(self, directory):
        super().load(directory)
        self.weights[0] = 0


class ReadsTomorrow(ValidModel):
    def predict(self, data):
        return data.values[np.minimum(data.days + 1, len(data.values) - 1), data.stocks, 0]


class ScalesInPlace(ValidModel):
    def fit(self, train, valid, seed):
        train.labels[:] *= 2
        super().fit(train, valid, seed)


class PredictsNan(ValidModel):
    def predict(self, data):
        return pd.Series(super().predict(data)).shift()


@fz.hookimpl
def register_factors():
    return [
        *(value for value in globals().values() if hasattr(value, "declared_inputs")),
        AcrossTheBatch(),
        FirstOrder(),
    ]


@fz.hookimpl
def register_models():
    return [model() for model in (ValidModel, *ValidModel.__subclasses__())]
