"""Run all 450 formulas through factorzoo's checks, and rewrite registry.yaml and LEFT_OUT.md.

Run it with the package installed editable, after a change of qweave or of the bridge.
"""

import tempfile
import textwrap
from collections import defaultdict
from pathlib import Path

import yaml

import factorzoo as fz
from factorzoo_formulas.bridge import load_expressions

PACKAGE_DIRECTORY = Path(__file__).parent
FAMILIES = ("alpha101", "alpha158", "alpha191")
UNAVAILABLE_INPUTS = {
    "Needs industries at more than one level (`sector`, `subindustry`)": {"sector", "subindustry"},
    "Needs the Fama-French returns (`mkt`, `smb`, `hml`)": {"mkt", "smb", "hml"},
}


def find_first_failures(formulas, volume):
    """Return the first check that each formula fails."""
    entries = {
        f"candidate-{family}-{name}": {
            "use": "formula",
            "with": {"family": family, "formula": name, "volume": volume},
        }
        for family, name in formulas
    }
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "registry.yaml").write_text(yaml.safe_dump({"factors": entries}), encoding="utf-8")
        report = fz.Zoo(directory).check(list(entries))
    return {tuple(failure.name.split("-")[1:]): failure.check for failure in reversed(report.failures)}


def screen_formulas():
    """Return the formulas that pass, by the volume that they need, and the others by reason."""
    left_out, candidates = defaultdict(list), []
    for family in FAMILIES:
        for name, expression in load_expressions(family).items():
            reasons = [
                reason
                for reason, fields in UNAVAILABLE_INPUTS.items()
                if fields & set(expression.collect_inputs())
            ]
            if reasons:
                left_out[reasons[0]].append((family, name))
            else:
                candidates.append((family, name))
    passing = {}
    for volume in ("adjusted", "shares"):
        failed = find_first_failures(candidates, volume)
        passing[volume] = [formula for formula in candidates if formula not in failed]
        candidates = [formula for formula in candidates if formula in failed]
    for formula in candidates:
        left_out[f"Fails the check `{failed[formula]}`"].append(formula)
    return passing, left_out


def wrap_names(names, indent=""):
    return textwrap.fill(", ".join(names), 110, initial_indent=indent, subsequent_indent=indent)


def write_results(passing, left_out):
    lines = ["# Written by screen.py: the formulas that pass factorzoo's checks.", "factors:"]
    for family in FAMILIES:
        for volume, formulas in passing.items():
            if names := [f'"{name}"' for its_family, name in formulas if its_family == family]:
                lines += [f"  {family}_{{{volume}}}:", "    use: formula"]
                lines += [f'    with: {{family: {family}, formula: "{{{volume}}}", volume: {volume}}}']
                lines += [f"    tags: [formulas, {family}]", "    each:", f"      {volume}: ["]
                lines += [wrap_names(names, " " * 8), "      ]"]
    (PACKAGE_DIRECTORY / "factorzoo_formulas" / "registry.yaml").write_text(
        "\n".join([*lines, ""]), encoding="utf-8"
    )
    page = [
        "# Formulas left out",
        "Written by `screen.py`. Each is listed under the first reason that applies.",
    ]
    for reason, formulas in sorted(left_out.items()):
        page += [f"## {reason}: {len(formulas)}", wrap_names(f"{family}_{name}" for family, name in formulas)]
    (PACKAGE_DIRECTORY / "LEFT_OUT.md").write_text("\n\n".join(page) + "\n", encoding="utf-8")


if __name__ == "__main__":
    write_results(*screen_formulas())
