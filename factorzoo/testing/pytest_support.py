"""The conformance checks as pytest tests."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

from factorzoo._utils.option_parsing import Names, listed
from factorzoo.registry import Catalogue, load_installed_plugins
from factorzoo.testing.checks import get_check_names, run_checks, select_items


def parametrize_with_checks(names: Names = (), *, tag: Names = (), catalogue: Catalogue | None = None) -> Any:
    """Return a decorator that makes a test of each check on each factor or model::

        @parametrize_with_checks(["my_factor", "my_model"])
        def test_conformance(check):
            check()

    The names are those of the installed plugins, or of a `catalogue` such as ``Zoo(...).catalogue``.
    The simulated runs are made once, by the first test.
    """
    import pytest

    resolved_catalogue = catalogue or Catalogue(load_installed_plugins())
    names, tag = listed(names), listed(tag)
    get_report = cache(lambda: run_checks(resolved_catalogue, names, tag))

    def assert_passed(index: int) -> None:
        result = get_report().results[index]
        if result.outcome == "failed":
            pytest.fail(f"{result.name}, {result.check}: {result.detail}", pytrace=False)
        if result.outcome == "skipped":
            pytest.skip(result.detail)

    ids = [
        f"{item.name}-{check_name.replace(' ', '_')}"
        for item in select_items(resolved_catalogue, names, tag)
        for check_name in get_check_names(item)
    ]
    tests: list[Callable[[], None]] = [partial(assert_passed, index) for index in range(len(ids))]
    return pytest.mark.parametrize("check", tests, ids=ids)
