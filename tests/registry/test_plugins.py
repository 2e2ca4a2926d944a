import os
import subprocess
import sys

import pandas as pd
import pytest

import factorzoo as fz
from factorzoo.testing import simulate
from tests.support import create_workspace, install_plugin, run_factorzoo


def make_plugin_source(name, body="len(orders)", hook="register_factors", preamble=""):
    return (
        f"import factorzoo as fz\n{preamble}\n"
        f"@fz.order_factor()\ndef {name}(orders):\n    return {body}\n"
        f"@fz.hookimpl\ndef {hook}():\n    return [{name}]\n"
    )


@pytest.fixture
def zoo(tmp_path):
    return create_workspace(tmp_path / "zoo", simulate(5, 5), range(3))


def test_faulty_plugin_is_disabled_and_others_load(tmp_path):
    entries = "@fz.hookimpl\ndef register_entries():\n    return [__file__.replace('.py', '.yaml')]\n"
    faulty_plugins = {
        "crashes": ("import no_such_library", "no_such_library"),
        "exits": ("raise SystemExit(3)", "SystemExit"),
        "misspells": (make_plugin_source("a", hook="register_factor"), "Did you mean 'register_factors'"),
        "unmarked": (make_plugin_source("b").replace("@fz.hookimpl\n", ""), "not marked"),
        "undecorated": (make_plugin_source("c").replace("@fz.order_factor()\n", ""), "Decorate"),
        "reuses-entry": (make_plugin_source("lms"), "'lms' is defined twice"),
        "reuses-method": (make_plugin_source("acf"), "'acf' is defined twice"),
        "bad-yaml": (make_plugin_source("e") + entries, "entry 'f'"),
    }
    for package, (source, _) in faulty_plugins.items():
        install_plugin(tmp_path, package, source)
    (tmp_path / "bad_yaml.yaml").write_text("factors: {f: {use: nothing}}")
    install_plugin(tmp_path, "valid", make_plugin_source("counted"), version="2.5")
    env = {**os.environ, "PYTHONPATH": str(tmp_path)}
    lines = {line.split()[1]: line for line in run_factorzoo("plugins", env=env).splitlines()}
    for package, (_, message) in faulty_plugins.items():
        assert "off: " in lines[package]
        assert message in lines[package]
    assert lines["valid"].split()[2:] == ["2.5", "ok", "factors:", "counted"]
    names = {line.split()[0] for line in run_factorzoo("list", env=env).splitlines()}
    assert {"lms", "counted"} <= names
    assert not {"a", "b", "c", "e", "f"} & names


def test_edit_to_installed_plugin_or_its_import_invalidates_values(zoo, tmp_path):
    site, out = tmp_path / "site", tmp_path / "out.csv"
    env = {**os.environ, "PYTHONPATH": str(site), "PYTHONDONTWRITEBYTECODE": "1"}

    def compute():
        output = run_factorzoo("-w", zoo.workspace.root, "compute", "mine", "-o", out, env=env)
        return set(pd.read_csv(out)["mine"]), "Computed 3" in output

    install_plugin(site, "user-plugin", make_plugin_source("mine", "helper.VALUE", preamble="import helper"))
    (site / "helper.py").write_text("VALUE = 1")
    assert compute() == ({1}, True)
    assert compute() == ({1}, False)
    (site / "helper.py").write_text("VALUE = 2")
    assert compute() == ({2}, True)
    install_plugin(site, "user-plugin", make_plugin_source("mine", "-helper.VALUE", preamble="import helper"))
    assert compute() == ({-2}, True)


def test_plugin_file_values_are_stored_until_it_is_edited(zoo, tmp_path):
    path = tmp_path / "my.py"
    path.write_text(make_plugin_source("mine", "1"))
    zoo = fz.Zoo(zoo.workspace.root, plugins=[path])
    assert set(zoo.compute("mine", jobs=2)["mine"]) == {1}
    assert zoo.engine().run(["mine"]).computed_days == 0
    path.write_text(make_plugin_source("mine", "2"))
    assert set(zoo.compute("mine")["mine"]) == {2}


def test_notebook_function_values_are_never_stored(zoo):
    setting = {"value": 1}

    @zoo.register
    @fz.order_factor()
    def mine(orders):
        return setting["value"]

    assert set(zoo.compute(["mine", "lms"])["mine"]) == {1}
    setting["value"] = 2
    assert set(zoo.compute(["mine", "lms"])["mine"]) == {2}

    @zoo.register
    @fz.order_factor()
    def mine(orders):  # noqa: F811 - the cell was edited and run again
        return 3

    assert set(zoo.compute("mine")["mine"]) == {3}


def test_rejected_registration_leaves_zoo_usable(zoo):
    with pytest.raises(fz.FactorzooError, match="defined twice"):

        @zoo.register
        @fz.order_factor()
        def lms(orders):
            return 0

    assert zoo.show("lms")["package"] == "factorzoo"


def test_registry_sets_function_parameters(zoo):
    @zoo.register
    @fz.bar_factor(lookback="days", direction=-1)
    def change(bars, days: int = 1):
        return bars.close / bars.close.shift(days)

    (zoo.workspace.root / "registry.yaml").write_text("factors: {change3: {use: change, with: {days: 3}}}")
    assert [zoo.show(name)["lookback"] for name in ("change", "change3")] == [1, 3]
    assert zoo.show("change3")["direction"] == -1
    assert zoo.compute(["change", "change3"]).count().tolist() == [20, 10]


def test_python_files_in_workspace_are_never_run(zoo, tmp_path):
    for name in ("plugin.py", "factors.py", "__init__.py"):
        (zoo.workspace.root / name).write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    zoo.compute("lms")
    assert not (tmp_path / "ran").exists()


def test_listing_loads_no_heavy_library():
    script = "import sys, factorzoo as fz; fz.Zoo().catalogue; import factorzoo.cli; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", script], text=True).split())
    assert "factorzoo_models" in loaded
    assert not loaded & {
        "pandas",
        "polars",
        "pyarrow",
        "numba",
        "scipy",
        "lightgbm",
        "torch",
        "plotly",
        "alphalens",
    }
