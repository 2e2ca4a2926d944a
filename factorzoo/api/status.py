"""The `status` command: a workspace's coverage, imports and data problems."""

from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from factorzoo._utils.formatting import format_truncated_list
from factorzoo._utils.progress import progress
from factorzoo.api.status_checks import WorkspaceInspector
from factorzoo.engine import Engine
from factorzoo.store.data_kinds import DATA_KINDS
from factorzoo.store.manifest import ImportRecord

_MAX_IMPORTS_SHOWN = 15
_TIMESTAMP_LENGTH = len("2024-01-02T09:30")


@dataclass(frozen=True, repr=False)
class Status:
    """The state of a workspace. It prints as a short report."""

    title: str
    by_date: pd.DataFrame
    """Date x kind of data: the number of stocks that have it."""
    imports: pd.DataFrame
    problems: pd.DataFrame
    """One row per ``problem``, with a ``detail`` that includes the remedy."""
    names_by_heading: dict[str, list[str]]
    """The names of the other fields, the index levels and the trained models."""

    @property
    def coverage(self) -> pd.DataFrame:
        """For each kind of data: its first and last date, its day count, and its median stock count."""
        rows = {}
        for label, stock_counts in self.by_date.items():
            covered = stock_counts[stock_counts > 0]
            if len(covered):
                rows[label] = (
                    covered.index[0].date(),
                    covered.index[-1].date(),
                    len(covered),
                    round(covered.median()),
                )
        return pd.DataFrame(
            list(rows.values()), pd.Index(list(rows)), ["first", "last", "days", "stocks a day"]
        )

    def __str__(self) -> str:
        coverage = self.coverage
        lines = [self.title, "", "Nothing is stored." if coverage.empty else coverage.to_string()]
        lines += [
            f"{heading}: {', '.join(names)}" for heading, names in self.names_by_heading.items() if names
        ]
        return "\n".join([*lines, *self._format_imports(), *self._format_problems()])

    __repr__ = __str__

    def _format_imports(self) -> list[str]:
        if self.imports.empty:
            return []
        hidden_count = len(self.imports) - _MAX_IMPORTS_SHOWN
        if hidden_count > 0:
            lines = ["", f"Imports (and {hidden_count:,} earlier; `fz.Zoo().status().imports` has them all):"]
        else:
            lines = ["", "Imports:"]
        kind_width = max(map(len, DATA_KINDS))
        for number, (kind, created_at, files, coverage) in self.imports.tail(_MAX_IMPORTS_SHOWN).iterrows():
            description = f"{files}: {coverage}" if coverage else files
            lines.append(f"{number:>5}  {created_at}  {kind:<{kind_width}}  {description}")
        return lines

    def _format_problems(self) -> list[str]:
        if self.problems.empty:
            return ["", "No problem was found."]
        items = [f"  - {name[0].upper()}{name[1:]}: {detail}" for name, detail in self.problems.to_numpy()]
        return ["", "Problems that can bias results:", *items]


def build_status(engine: Engine) -> Status:
    """Inspect the workspace of `engine`. A corrupt file is reported as a problem, and the rest continues."""
    workspace = engine.workspace
    assert workspace is not None
    inspector = WorkspaceInspector(engine)
    with progress("Checking the workspace"):
        inspector.run_checks()
    manifest = workspace.read_manifest()
    model_names = [
        name for name in engine.catalogue.items["factors"] if (workspace.root / "models" / name).is_dir()
    ]
    return Status(
        title=f"Workspace {workspace.root}{' (simulated data)' if manifest.simulated else ''}",
        by_date=pd.DataFrame(inspector.stock_counts).sort_index().fillna(0).astype(int).rename_axis("date"),
        imports=_tabulate_imports(manifest.imports),
        problems=pd.DataFrame(list(dict.fromkeys(inspector.problems)), columns=["problem", "detail"]),
        names_by_heading={
            "Other fields": inspector.other_fields,
            "Index levels": inspector.indexes,
            "Trained models": model_names,
        },
    )


def _tabulate_imports(records: Sequence[ImportRecord]) -> pd.DataFrame:
    rows = []
    for record in records:
        created_at = record.created_at[:_TIMESTAMP_LENGTH].replace("T", " ")
        file_names = [source.rpartition("/")[2] for source in record.sources]
        rows.append((record.kind, created_at, format_truncated_list(file_names, 1), record.coverage))
    numbers = pd.Index([record.number for record in records], name="number")
    return pd.DataFrame(rows, numbers, ["kind", "at", "files", "covers"])
