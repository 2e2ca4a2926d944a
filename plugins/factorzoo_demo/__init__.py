"""``factorzoo demo``: the whole workflow on a simulated market."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Option

import factorzoo as fz

_SPLITMIX64_CONSTANTS = (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)


@dataclass(frozen=True)
class SeededNoise:
    """A control: a number between 0 and 1 that depends on nothing but the seed, the date and the code."""

    seed: int = 0

    @property
    def inputs(self) -> fz.Inputs:
        return fz.Inputs(lookback=0)

    def compute(self, bars: fz.Bars, /) -> fz.Floats:
        market = bars.market
        codes = np.array([zlib.crc32(f"{self.seed}:{asset}".encode()) for asset in market.assets], np.uint64)
        # The date in the high 32 bits and the code in the low, mixed by xorshift-multiply rounds.
        hashes = (market.dates.astype(np.uint64)[:, None] << np.uint64(32)) | codes
        for multiplier in _SPLITMIX64_CONSTANTS:
            hashes = (hashes ^ (hashes >> np.uint64(31))) * np.uint64(multiplier)
        return np.where(market.traded, hashes / 2.0**64, np.nan)


def write_demo(
    zoo: fz.Zoo,
    output: Annotated[Path, Option("--output", "-o", help="The directory to write.")] = Path(
        "factorzoo-demo"
    ),
) -> str:
    """Simulate a market, import its files, compute factors and write their tear sheets."""
    from factorzoo_demo.walkthrough import run_demo

    return run_demo(Path(output))


@fz.hookimpl
def register_factors() -> list[object]:
    return [SeededNoise]


@fz.hookimpl
def register_commands() -> dict[str, Callable[..., object]]:
    return {"demo": write_demo}
