"""The Evaluator protocol, its request and its result."""

import datetime as dt
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from factorzoo._utils.arrays import Bools, Floats
from factorzoo._utils.errors import FactorzooError
from factorzoo._utils.option_parsing import is_integer_between, parse_date_range
from factorzoo.market import Market

if TYPE_CHECKING:
    import pandas as pd

    from factorzoo.report import Block

MAX_DAYS = 2520  # ten years, for a horizon or between rebalances
MAX_HORIZONS = 24
MAX_GROUPS = 100
MAX_COST = 1000  # basis points
_OPTION_CHOICES: dict[str, tuple[object, ...]] = {
    "entry": ("next_open", "close"),
    "filters": (True, False),
    "lang": ("en", "zh"),
    "direction": (1, -1, None),
}


@dataclass(frozen=True)
class SheetRequest:
    """Which factors to evaluate, where and how. An invalid option raises at construction."""

    factors: Sequence[str | Path | pd.Series[float] | pd.DataFrame]
    """Registry names (str), factor files (Path) or the values themselves."""
    universes: Sequence[str] = ()
    """Empty: HS300, CSI1000 and micro-cap where the data has them, else all stocks."""
    horizons: Sequence[int] = (1, 5, 20)
    start: dt.date | None = None
    end: dt.date | None = None
    groups: int = 5
    rebalance: str | int = "monthly"
    """``monthly``, ``weekly`` or a number of trading days."""
    cost: float | None = None
    """Commission and slippage a side, in basis points, before stamp duty. None: 3 + 10."""
    neutralize: Sequence[str] = ()
    benchmark: str | None = None
    split: dt.date | None = None
    entry: Literal["next_open", "close"] = "next_open"
    filters: bool = True
    lang: Literal["en", "zh"] = "en"
    command: str = ""
    """The command or call to print on the page."""
    direction: Literal[1, -1] | None = None
    """Which end is long, for factors that declare none, such as files. None: high is long."""

    def __post_init__(self) -> None:
        days = f"an integer from 1 to {MAX_DAYS} trading days"
        if not 0 < len(self.horizons) <= MAX_HORIZONS:
            raise _build_option_error("horizons", f"1 to {MAX_HORIZONS} values", len(self.horizons))
        for horizon in self.horizons:
            if not is_integer_between(horizon, 1, MAX_DAYS):
                raise _build_option_error("horizon", days, horizon)
        if not is_integer_between(self.groups, 2, MAX_GROUPS):
            raise _build_option_error("groups", f"an integer from 2 to {MAX_GROUPS}", self.groups)
        if self.rebalance not in ("monthly", "weekly") and not is_integer_between(
            self.rebalance, 1, MAX_DAYS
        ):
            raise _build_option_error("rebalance", f"'monthly', 'weekly' or {days}", self.rebalance)
        if self.cost is not None and not (isinstance(self.cost, Real) and 0 <= float(self.cost) <= MAX_COST):
            raise _build_option_error("cost", f"from 0 to {MAX_COST} basis points a side", self.cost)
        for option, choices in _OPTION_CHOICES.items():
            if getattr(self, option) not in choices:
                raise _build_option_error(option, " or ".join(map(repr, choices)), getattr(self, option))
        if not isinstance(self.benchmark, str | None):
            raise _build_option_error("benchmark", "a code such as '000300.SH'", self.benchmark)
        for option, names in (("universe", self.universes), ("neutralize", self.neutralize)):
            for name in names:
                if not isinstance(name, str):
                    raise _build_option_error(option, "a name", type(name))
        parse_date_range(self.start, self.end)


def _build_option_error(option: str, constraint: str, value: object) -> FactorzooError:
    return FactorzooError(f"`{option}` must be {constraint}, got {value!r}.")


class EvaluationEngine(Protocol):
    """What an evaluator needs of `fz.Engine`."""

    @property
    def market(self) -> Market: ...

    @property
    def simulated(self) -> bool:
        """Whether the data is simulated, which every page must say."""
        ...

    def arrays(self, names: Sequence[str], *, comparable: bool = False) -> Iterator[Floats]:
        """Yield each factor on the market's axes."""
        ...

    def members(self, universe: str) -> Bools:
        """Return a universe on the market's axes."""
        ...


class TearSheet(Protocol):
    """An evaluation's result. It shows itself in Jupyter."""

    @property
    def summary(self) -> pd.DataFrame:
        """A row per factor, universe and horizon."""
        ...

    def save(self, folder: str | Path, *, alphalens: bool = False) -> Path:
        """Write ``index.html``, ``summary.csv`` and the other tables. Return the page's path."""
        ...

    def to_html(self) -> str: ...

    def to_alphalens(self) -> pd.DataFrame: ...


class Evaluator(Protocol):
    """Measures factors against later returns."""

    def evaluate(self, engine: EvaluationEngine, request: SheetRequest, /) -> TearSheet: ...

    def evaluate_frames(
        self, factor: pd.Series[float] | pd.DataFrame, prices: pd.DataFrame, request: SheetRequest, /
    ) -> TearSheet:
        """Evaluate Alphalens's two inputs, with any asset labels."""
        ...


class SectionView(Protocol):
    """One factor in one universe, over the page's dates.

    `values`, `groups` and `forward_returns` are date x asset tables on the same axes. They are NaN
    outside the universe, and wherever the trading rules exclude a stock.
    """

    @property
    def factor(self) -> str: ...

    @property
    def universe(self) -> str: ...

    @property
    def direction(self) -> int:
        """1 if high is long, else -1."""
        ...

    @property
    def request(self) -> SheetRequest:
        """The page's options, such as `horizons` and `lang`."""
        ...

    @property
    def market(self) -> Market:
        """The bars, on their own dates and assets."""
        ...

    @property
    def values(self) -> pd.DataFrame:
        """The factor as it was evaluated."""
        ...

    @property
    def groups(self) -> pd.DataFrame:
        """Each stock's group, from 1 for the lowest values."""
        ...

    @property
    def rank_ic(self) -> pd.DataFrame:
        """Date x horizon."""
        ...

    def forward_returns(self, horizon: int, /) -> pd.DataFrame:
        """Return what a signal on each date earned over `horizon` trading days from its entry."""
        ...


class Section(Protocol):
    """An extra section of a tear sheet, drawn once per factor and universe.

    One that raises is reported on the page, and the rest of the page is drawn as usual.
    """

    def render(self, view: SectionView, /) -> Iterable[Block]:
        """Yield blocks from `factorzoo.report`. A table with a `name` is also saved as CSV."""
        ...
