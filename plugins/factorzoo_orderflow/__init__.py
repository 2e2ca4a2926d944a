"""Order-flow memory (订单流长期记忆性): the methods behind LMS, MEMO, OST and order islands."""

from collections.abc import Callable, Iterable, Mapping

import factorzoo as fz
from factorzoo_orderflow.methods import Acf, Island, SpectrumKurtosis, StrongWave, WaveletKurtosis
from factorzoo_orderflow.study.command import run_memory_study


@fz.hookimpl
def register_factors() -> Iterable[object]:
    return [Acf, SpectrumKurtosis, WaveletKurtosis, StrongWave, Island]


@fz.hookimpl
def register_commands() -> Mapping[str, Callable[..., object]]:
    return {"study memory": run_memory_study}
