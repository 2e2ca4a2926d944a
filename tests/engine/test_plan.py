"""The execution plan: each node is computed once, freed after its last reader, and batched by family."""

import math
import random
import weakref
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import factorzoo as fz
from factorzoo.engine.plan import MAX_DEPTH, ExecutionPlan
from factorzoo.registry import Catalogue, create_object_plugin, load_installed_plugins
from factorzoo.testing import simulate

MARKET = simulate(70, 30).market()  # more stocks than the probe samples


class Recorder:
    """Counts the computations on the full market, and tracks which of their results are still in memory."""

    def __init__(self):
        self.counts = Counter()
        self.results = weakref.WeakValueDictionary()
        self.peak_result_count = 0

    def record(self, name, values, bars):
        if bars.market is MARKET:
            self.counts[name] += 1
            self.results[name] = values
            self.peak_result_count = max(self.peak_result_count, len(self.results))
        return values


class Sum:
    """One plus the sum of its inputs."""

    def __init__(self, name, inputs, recorder, streams=False):
        self.name, self.recorder, self.streams = name, recorder, streams
        self.inputs = fz.Inputs(factors=tuple(inputs), lookback=0)

    def compute(self, bars):
        names = self.inputs.factors
        arrays = bars.stream_factors(names) if self.streams else (bars.factor(n).to_numpy() for n in names)
        return self.recorder.record(self.name, sum(arrays, np.ones(bars.market.shape)), bars)


class Constant:
    """A family whose members are constants. A negative one fails."""

    inputs = fz.Inputs(lookback=0)

    def __init__(self, value, calls):
        self.name, self.value, self.calls = f"constant{abs(value)}", value, calls

    def compute(self, bars):
        raise AssertionError("the engine must call compute_many")

    @staticmethod
    def compute_many(factors, bars):
        if bars.market is MARKET:
            factors[0].calls.append([factor.value for factor in factors])
        for factor in factors:
            if factor.value < 0:
                raise ValueError("negative")
            yield np.full(bars.market.shape, float(factor.value))


def create_engine(factors, tmp_path=None, registry=""):
    path = tmp_path / "registry.yaml" if tmp_path else None
    if path:
        path.write_text(registry)
    return fz.Engine(
        Catalogue(load_installed_plugins(), [create_object_plugin(factors)], path), lambda: MARKET
    )


def test_factor_read_by_ten_others_is_computed_once():
    recorder = Recorder()
    factors = [Sum("base", [], recorder), *(Sum(f"reader{index}", ["base"], recorder) for index in range(10))]
    names = [factor.name for factor in factors]
    assert [values[0, 0] for values in create_engine(factors).arrays(names)] == [1] + [2] * 10
    assert recorder.counts == Counter(names)


@pytest.mark.parametrize("seed", range(8))
def test_random_graph_computes_each_node_once_and_frees_it_after_last_reader(seed):
    rng, recorder = random.Random(seed), Recorder()
    inputs, expected = {}, {}
    for name in (f"node{index}" for index in range(14)):
        inputs[name] = rng.sample(sorted(inputs), min(rng.randint(0, 3), len(inputs)))
        expected[name] = 1 + sum(expected[other] for other in inputs[name])
    engine = create_engine([Sum(name, inputs[name], recorder, rng.random() < 0.5) for name in inputs])
    outputs = rng.sample(sorted(inputs), 6)
    computation = engine.run(outputs)
    for index, name in enumerate(outputs):
        assert computation.array(name)[0, 0] == expected[name]
        uncomputed = set(computation.plan.nodes) - set(recorder.counts)
        still_needed = {*outputs[index + 1 :], *(other for reader in uncomputed for other in inputs[reader])}
        assert set(recorder.results) == still_needed & set(recorder.counts)
    assert recorder.counts == Counter(computation.plan.nodes.keys())


def test_variants_and_exposures_share_one_computation(tmp_path):
    recorder = Recorder()

    class Turnover:
        inputs = fz.Inputs(lookback=0)

        def compute(self, bars):
            return recorder.record("turnover", bars.array("turnover").copy(), bars)

    registry = """factors:
  slow: {use: turnover, smooth: 4}
  daily_blend: {use: weighted_blend, with: {weights: {slow: 1}}}
  final_blend: {use: weighted_blend, with: {weights: {slow: 1}, parts: final}}
  pure: {use: reversal, transform: {neutralize: slow}}
"""
    engine = create_engine([Turnover], tmp_path, registry)
    names = ["daily_blend", "pure", "slow", "final_blend"]
    together = list(engine.arrays(names))
    assert recorder.counts == {"turnover": 1}
    for name, values in zip(names, together, strict=True):
        assert np.isfinite(values).any()
        assert_array_equal(values, next(engine.arrays([name])))


def test_streamed_inputs_are_not_all_in_memory_at_once():
    recorder = Recorder()
    names = [f"feature{index}" for index in range(20)]
    engine = create_engine(
        [*(Sum(name, [], recorder) for name in names), Sum("model", names, recorder, True)]
    )
    factors = engine.catalogue.items["factors"]
    # Built-in code, such as a trained model, skips the probe, which would read every input beforehand.
    factors["model"] = replace(factors["model"], method=replace(factors["model"].method, builtin=True))
    assert next(engine.arrays(["model"]))[0, 0] == 21
    assert recorder.peak_result_count <= 2


def test_second_read_of_output_recomputes_same_values():
    recorder = Recorder()
    computation = create_engine([Sum("base", [], recorder), Sum("top", ["base"], recorder)]).run(["top"])
    assert_allclose([computation.array("top"), computation.array("top")], 2)
    assert recorder.counts == {"base": 2, "top": 2}


@pytest.mark.parametrize("read_order", [[1, 2, 3], [3, 1, 2], [1, 3, 2]])
def test_family_is_computed_in_one_call_for_any_read_order(read_order):
    calls = []
    engine = create_engine([Constant(value, calls) for value in (1, 2, 3, 4)])
    computation = engine.run(["constant1", "constant2", "constant3"])
    assert [computation.array(f"constant{value}")[0, 0] for value in read_order] == read_order
    assert [sorted(call) for call in calls] == [[1, 2, 3]]


def test_family_failure_names_only_the_failing_member():
    engine = create_engine([Constant(value, []) for value in (1, -2, 3)])
    computation = engine.run(["constant1", "constant2", "constant3"])
    assert computation.array("constant1")[0, 0] == 1
    assert computation.array("constant3")[0, 0] == 3
    with pytest.raises(fz.FactorzooError, match="'constant2' failed: ValueError: negative"):
        computation.array("constant2")


def test_lookahead_probe_runs_compute_many():
    class Tomorrow:
        inputs = fz.Inputs()

        def compute(self, bars):
            return bars.close

        @staticmethod
        def compute_many(factors, bars):
            return [bars.close.shift(-1) for _ in factors]

    with pytest.raises(fz.FactorzooError, match="'tomorrow' looks ahead"):
        next(create_engine([Tomorrow()]).arrays(["tomorrow"]))


def test_plan_orders_nodes_and_derives_lookback(tmp_path):
    registry = "factors: {outer: {use: weighted_blend, smooth: 3, with: {weights: {lms: 1}, parts: final}}}"
    catalogue = create_engine([Sum("reader", ["lms"], Recorder())], tmp_path, registry).catalogue
    plan = ExecutionPlan(catalogue, ["reversal", "outer"])
    assert [(name, node.source) for name, node in plan.nodes.items()] == [
        ("reversal", "bars"),
        ("lms", "orders"),
        ("outer", "components"),
    ]
    assert plan.lookback == 19 + 2
    assert ExecutionPlan(catalogue, ["reader"]).lookback == math.inf


def test_dependency_chain_runs_up_to_depth_limit():
    recorder = Recorder()
    chain = [Sum(f"n{depth}", [f"n{depth - 1}"] if depth else [], recorder) for depth in range(MAX_DEPTH + 2)]
    engine = create_engine(chain)
    assert next(engine.arrays([f"n{MAX_DEPTH}"]))[0, 0] == MAX_DEPTH + 1
    with pytest.raises(fz.FactorzooError, match=f"over {MAX_DEPTH} dependencies"):
        engine.run([f"n{MAX_DEPTH + 1}"])


def test_failing_dependency_is_not_retried_by_each_reader():
    attempts = []

    @fz.bar_factor()
    def n0(bars):
        attempts.append(bars.market.shape)
        raise ValueError("always")

    chain = [Sum(f"n{depth}", [f"n{depth - 1}"], Recorder()) for depth in range(1, 6)]
    with pytest.raises(fz.FactorzooError, match="'n0' failed: ValueError: always"):
        next(create_engine([n0, *chain]).arrays(["n5"]))
    assert attempts == [(30, 64), (30, 70)]  # the probe's sample, then its retry on all stocks
