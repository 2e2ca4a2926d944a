import pandas as pd
import pytest

import factorzoo as fz
from factorzoo.testing import simulate
from tests.support import create_workspace, run_factorzoo


def test_demo_finds_simulated_effect_and_not_noise(tmp_path):
    user_zoo = create_workspace(tmp_path / "zoo", simulate(5, 5))
    before = sorted(user_zoo.workspace.root.rglob("*"))
    output = run_factorzoo("demo", cwd=tmp_path)
    directory = tmp_path / "factorzoo-demo"
    assert f"Open {directory / 'index.html'}" in output
    assert sorted(user_zoo.workspace.root.rglob("*")) == before

    summary = pd.read_csv(directory / "summary.csv").query("horizon == 1")
    t_statistics = summary.pivot(index="factor", columns="universe", values="rank_ic_t")
    assert set(t_statistics.columns) == {"hs300", "csi1000", "microcap"}
    assert (t_statistics.loc[["lms", "memo", "ost"]] > 2).all(axis=None)
    assert (t_statistics.loc["noise"].abs() < 2).all()
    # The control is one draw, so count how often slow noise looks significant on this market.
    (directory / "zoo" / "registry.yaml").write_text(
        f"factors:\n  n{{n}}: {{use: seeded_noise, each: {{n: {list(range(100))}}}, with: {{seed: '{{n}}'}}, "
        "smooth: 20, tags: noise}"
    )
    draws = fz.Zoo(directory / "zoo").tearsheet(tag="noise", universe=["hs300", "csi1000"]).summary
    assert 0.02 < (draws["rank_ic_p"] < 0.05).mean() < 0.08

    pages = list(directory.rglob("*.html"))
    assert len(pages) == 5
    assert all("Simulated data" in page.read_text(encoding="utf-8") for page in pages)


@pytest.mark.parametrize("workspace_path", [".", "zoo"])
def test_demo_never_modifies_real_workspace(tmp_path, workspace_path):
    create_workspace(tmp_path / workspace_path, simulate(5, 5))
    before = sorted(tmp_path.rglob("*"))
    with pytest.raises(fz.FactorzooError, match="not the demo's"):
        fz.Zoo().run("demo", output=tmp_path)
    assert sorted(tmp_path.rglob("*")) == before
