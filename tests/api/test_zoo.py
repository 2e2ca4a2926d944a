"""The Python interface offers all that the command line does, as typed keywords."""

import inspect

import pandas as pd
import pytest

import factorzoo as fz
from factorzoo._utils.signatures import get_parameters
from factorzoo.api.commands import CORE_COMMANDS
from factorzoo.cli.app import BUILTIN_COMMANDS
from factorzoo.testing import simulate
from tests.support import create_workspace


def get_defaults(function):
    return {parameter.name: parameter.default for parameter in get_parameters(function)}


def test_reserved_names_are_the_builtin_commands():
    assert {name.partition(" ")[0] for name in BUILTIN_COMMANDS} == CORE_COMMANDS


@pytest.mark.parametrize(
    ("command", "method", "other_options"),
    [
        ("compute", fz.Zoo.update_factors, set()),
        ("tearsheet", fz.Zoo.tearsheet, {"output", "alphalens"}),  # options of the result's `save`
        ("train", fz.Zoo.train, {"feature", "param", "output"}),  # `features`, `params` and `save`
    ],
)
def test_command_options_are_keywords_with_equal_defaults(command, method, other_options):
    options, keywords = get_defaults(BUILTIN_COMMANDS[command]), get_defaults(method)
    assert options.keys() - keywords.keys() == {"zoo", *other_options}
    for name in options.keys() & keywords.keys():
        assert (options[name] or None) == (keywords[name] or None), name


@pytest.mark.parametrize("function", [fz.Zoo.tearsheet, fz.Zoo.train, fz.tearsheet, fz.compute])
def test_every_option_is_an_annotated_keyword(function):
    for parameter in get_parameters(function)[1:]:
        assert parameter.kind is not inspect.Parameter.VAR_KEYWORD
        assert parameter.annotation is not inspect.Parameter.empty


def test_update_factors_defaults_to_order_factors_and_writes_a_file(tmp_path):
    zoo = create_workspace(tmp_path / "zoo", simulate(6, 30), range(3))
    assert zoo.update_factors(daily=True).computed_days == 3
    report = zoo.update_factors(daily=True, output=tmp_path / "all.parquet")
    expected = zoo.compute(tag="orderflow", daily=True)
    assert (report.computed_days, str(report)) == (
        0,
        f"Wrote {len(expected)} rows to {tmp_path / 'all.parquet'}",
    )
    assert pd.read_parquet(tmp_path / "all.parquet", columns=["lms"])["lms"].equals(
        expected["lms"].reset_index(drop=True)
    )


def test_misspelled_option_of_plugin_command_lists_its_parameters(tmp_path):
    with pytest.raises(fz.FactorzooError, match=r"'study memory'.*'strat'.*Its parameters: .*start"):
        fz.Zoo(tmp_path).study("memory", strat="2024-01-02")
