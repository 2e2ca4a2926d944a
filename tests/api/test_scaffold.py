import pytest

import factorzoo as fz
from factorzoo.api.scaffold import create_plugin_package


@pytest.mark.parametrize(
    ("directory", "name"),
    [
        ("factorzoo-flow.v2", "flow_v2"),
        ("我的因子", "mine"),
        ("2024 ideas", "mine_2024_ideas"),
        ("class", "class"),
        ("$x{y}", "x_y"),
    ],
)
def test_package_name_is_derived_from_any_directory_name(tmp_path, directory, name):
    create_plugin_package(tmp_path / directory)
    plugin = tmp_path / directory / f"factorzoo_{name}" / "__init__.py"
    assert len(fz.Zoo(tmp_path / "zoo", plugins=[plugin]).catalogue.select((), name)) == 5


def test_new_package_overwrites_and_shadows_nothing(tmp_path):
    (tmp_path / "README.md").write_text("mine")
    for directory, name, message in [
        (tmp_path, "ideas", "README.md already exists"),
        (tmp_path / "README.md", "ideas", "README.md already exists"),
        (tmp_path / "technical", None, "already installed"),
        (tmp_path / "other", "../up", "`name` must be"),
    ]:
        with pytest.raises(fz.FactorzooError, match=message):
            create_plugin_package(directory, name)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
