"""Each check catches a faulty plugin, and says where and why. Valid factors and every built-in pass."""

import re
from functools import cache
from pathlib import Path

import pytest

import factorzoo as fz
from factorzoo.registry import Catalogue, load_installed_plugins
from factorzoo.testing import parametrize_with_checks, run_checks, simulate
from tests.support import create_workspace, run_factorzoo

FAULTY_PLUGIN = Path(__file__).with_name("faulty_plugin.py")

# A factor or model, the check that it must fail, and words from the likely cause.
FAULTS = [
    ("next_close", "no look-ahead", "reads the next day"),
    ("next_volume", "no look-ahead", "reads the next day"),
    ("next_index_return", "no look-ahead", "reads the next day"),
    ("next_factor_value", "no look-ahead", "reads the next day"),
    ("next_user_column", "no look-ahead", "reads the next day"),
    ("centred", "no look-ahead", "some days ahead: look for a centred window"),
    ("whole_sample", "no look-ahead", "over all dates"),
    ("backfilled", "no look-ahead", "backward fill"),
    ("counts_future_listings", "no look-ahead", "stocks that list later"),
    ("lookback_one_day_short", "look-back", "lookback of 18"),
    ("lookback_one_bar_short", "look-back", "lookback of 3"),
    ("unbounded_lookback", "look-back", "exponential mean"),
    ("long_window_understated", "look-back", "lookback of 400"),
    ("on_balance_volume", "start date", "cumulative sum"),
    ("ties_by_position", "stock order", "ties broken by position"),
    ("price_level", "price scale", "use ratios"),
    ("unseeded", "repeatable", "random numbers"),
    ("overrides_read_only_bars", "inputs untouched", "changed turnover"),
    ("infinite", "no infinities", "division by zero"),
    ("needs_trading", "awkward days", "no trading on"),
    ("never_recovers", "awkward days", "still has no value"),
    ("keeps_state", "start date", "keep nothing between calls"),
    ("samples", "repeatable", "random numbers"),
    ("sorts_in_place", "inputs untouched", "work on a copy"),
    ("overrides_read_only_orders", "inputs untouched", "changed qty"),
    ("buys_per_sell", "no infinities", "only buys"),
    ("largest_sell", "awkward days", "give NaN"),
    ("first_order", "awkward days", "no orders"),
    ("undeclared_column", "runs", "'qty' was not read"),
    ("across_the_batch", "stock order", "keep within `offsets`"),
    ("ignores_its_seed", "seeded", "from `seed`"),
    ("loads_partially", "save and load", "`save` leaves out"),
    ("predicts_nan", "runs", "must be finite"),
]
# These name no particular stock.
GENERAL_FAULTS = [
    ("writes", "inputs untouched", "work on a copy"),
    ("empty", "runs", "nothing can be checked"),
    ("misspelled_field", "runs", "Did you mean 'close'"),
    ("undeclared", "runs", "without declaring it"),
    ("scales_in_place", "inputs untouched", "changed the examples"),
    ("reads_tomorrow", "chance on noise", "rank IC on pure noise is 1.00"),
]


@cache
def get_report():
    return fz.Zoo("nowhere", plugins=[FAULTY_PLUGIN]).check()


def get_failures(name):
    return {result.check: result.detail for result in get_report().failures if result.name == name}


@pytest.mark.parametrize(("name", "check", "cause"), FAULTS + GENERAL_FAULTS)
def test_fault_fails_its_check_with_stock_date_and_cause(name, check, cause):
    problems = get_failures(name)
    # A mean over the whole sample depends on both ends of it.
    expected_checks = [check, "start date"] if name == "whole_sample" else [check]
    assert list(problems) == expected_checks, problems
    assert cause in problems[check]
    if (name, check, cause) in FAULTS:
        assert re.search(r"\d{6}\.S[HZ]", problems[check])
        assert re.search(r"\d{4}-\d\d-\d\d", problems[check])


def test_every_check_has_a_fault_and_valid_factors_pass():
    assert {result.check for result in get_report().results} == {
        check for _, check, _ in FAULTS + GENERAL_FAULTS
    }
    assert {result.name for result in get_report().failures} == {name for name, *_ in FAULTS + GENERAL_FAULTS}
    valid = [result for result in get_report().results if result.name.startswith("valid")]
    assert len({result.name for result in valid}) == 6
    assert {result.outcome for result in valid} == {"passed"}


def test_checks_after_blocking_failure_are_skipped():
    outcomes = {result.check: result.outcome for result in get_report().results if result.name == "unseeded"}
    assert outcomes["no look-ahead"] == "skipped"
    assert not get_report()


def test_blend_fails_through_its_component(tmp_path):
    (tmp_path / "registry.yaml").write_text(
        "factors:\n  mix: {use: weighted_blend, with: {weights: {next_close: 1, lms: 1}, parts: final},\n"
        "        transform: [{neutralize: [size, holders]}]}\n"
    )
    report = fz.Zoo(tmp_path, plugins=[FAULTY_PLUGIN]).check("mix")
    assert {result.name for result in report.results} == {"mix", "next_close", "lms", "size"}
    assert [(result.name, result.check) for result in report.failures] == [("next_close", "no look-ahead")]


def test_every_builtin_passes():
    catalogue = Catalogue(load_installed_plugins())
    names = [name for kind in ("factors", "models") for name in catalogue.items[kind]]
    report = run_checks(catalogue, names)
    assert len(names) > 100
    assert {result.name for result in report.results} == set(names)
    assert {result.outcome for result in report.results} == {"passed"}, report


def test_trained_model_is_checked_as_factor(tmp_path):
    zoo = fz.Zoo(tmp_path)
    create_workspace(tmp_path, simulate(40, 200))
    zoo.train("ridge", name="fitted", features=["reversal", "rsi"], horizon=5)
    assert zoo.check("fitted").passed


@parametrize_with_checks(["rsi", "ridge"])
def test_parametrize_with_checks_passes_valid_items(check):
    check()


def test_parametrize_with_checks_fails_lookahead():
    mark = parametrize_with_checks(
        "next_close", catalogue=fz.Zoo("nowhere", plugins=[FAULTY_PLUGIN]).catalogue
    )
    tests = dict(zip(mark.kwargs["ids"], mark.args[1], strict=True))
    tests["next_close-price_scale"]()
    with pytest.raises(pytest.fail.Exception, match="reads the next day"):
        tests["next_close-no_look-ahead"]()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"names": "hs300"}, "factors and models"),
        ({"names": "rsj"}, "Did you mean"),
        ({"tag": "x"}, "Unknown tag"),
        ({}, "Name a"),
    ],
)
def test_invalid_selection_is_rejected(options, message):
    with pytest.raises(fz.FactorzooError, match=message):
        fz.Zoo("nowhere").check(**options)


def test_check_command_needs_no_workspace_and_fails_on_fault(tmp_path):
    output = run_factorzoo(
        "--plugin", FAULTY_PLUGIN, "check", "next_close", "valid_edit", fails=True, cwd=tmp_path
    )
    assert "FAILED no look-ahead" in output
    assert "valid_edit: ok" in output
    assert "8 of 8 passed" in run_factorzoo("check", "--tag", "style", cwd=tmp_path)
    assert not list(tmp_path.iterdir())
