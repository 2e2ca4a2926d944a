"""The results of the conformance checks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from factorzoo._utils.arrays import Floats

RUNS = "runs"
INPUTS_UNTOUCHED = "inputs untouched"
REPEATABLE = "repeatable"

_MAX_DETAILED_NAMES = 10  # a report on more names lists the passed checks only for those that failed one

type Problems = Iterator[tuple[str, str]]
"""What a check yields: a factor's name, and a description of its fault. Only a factor's first is kept."""
type ProblemsByCheck = dict[str, str | None]
"""One factor's or model's problem for each check that ran; None if it passed."""
type BaselineRun = tuple[dict[str, Floats], dict[str, ProblemsByCheck]]
"""By factor: the values of those that pass `RUNS` and `INPUTS_UNTOUCHED`, and the problems of all."""


@dataclass(frozen=True)
class CheckResult:
    """The outcome of one check on one factor or model."""

    name: str
    check: str
    outcome: Literal["passed", "failed", "skipped"]
    detail: str = ""
    """For a failure, the stock, the date and the likely cause; for a skip, the reason."""


@dataclass(frozen=True)
class CheckReport:
    """Every result. It prints as a line per factor or model, with each failure explained."""

    results: Sequence[CheckResult]

    @property
    def failures(self) -> list[CheckResult]:
        return [result for result in self.results if result.outcome == "failed"]

    @property
    def passed(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        results_by_name: dict[str, list[CheckResult]] = {}
        for result in self.results:
            results_by_name.setdefault(result.name, []).append(result)
        lines = []
        for name, results in results_by_name.items():
            failures = [result for result in results if result.outcome == "failed"]
            lines.append(f"{name}: {'FAILED' if failures else 'ok'}")
            lines += [f"  FAILED {failure.check}: {failure.detail}" for failure in failures]
            for outcome in ("passed", "skipped"):
                checks = [result.check for result in results if result.outcome == outcome]
                if checks and (failures or len(results_by_name) <= _MAX_DETAILED_NAMES):
                    lines.append(f"  {outcome}: {', '.join(checks)}")
        passed_count = len(results_by_name) - len({failure.name for failure in self.failures})
        return "\n".join([*lines, f"{passed_count} of {len(results_by_name)} passed, on simulated data."])


def build_results(name: str, checks: Sequence[str], problems: Mapping[str, str | None]) -> list[CheckResult]:
    """Return a result for each of `checks`. One that is absent from `problems` was skipped."""
    first_failure = next((check for check in checks if problems.get(check)), "")
    results = []
    for check in checks:
        problem = problems.get(check)
        if check not in problems:
            results.append(
                CheckResult(name, check, "skipped", f"It cannot run until {first_failure!r} passes.")
            )
        elif problem:
            results.append(CheckResult(name, check, "failed", problem))
        else:
            results.append(CheckResult(name, check, "passed"))
    return results


def is_read_only_error(error: BaseException) -> bool:
    """Return whether NumPy or Numba rejected a write to a read-only array."""
    return any(phrase in str(error) for phrase in ("read-only", "readonly", "WRITEABLE"))
