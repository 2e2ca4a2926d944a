"""The report that ends every import."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

from factorzoo._utils.errors import FactorzooError
from factorzoo._utils.formatting import format_count, format_truncated_list
from factorzoo.files import Account

MAX_LINES_SHOWN = 8


@dataclass(repr=False)
class ImportReport:
    """What an import of one data kind read, stored and rejected."""

    kind: str
    account: Account = field(default_factory=Account)
    """The row counts of the accepted files."""
    files: dict[str, str] = field(default_factory=dict)
    """The accepted files, each with its layout."""
    refused: dict[str, str] = field(default_factory=dict)
    """The rejected files, each with the cause and the remedy."""
    ignored: dict[str, str] = field(default_factory=dict)
    """The ignored files, each with the reason."""
    coverage: str = ""
    """The stocks and dates of the accepted files, such as ``5 stocks on 2023-07-11``."""
    changes: list[str] = field(default_factory=list)
    """Sentences that describe the changes to stored data."""
    number: int | None = None
    """The import's number, which ``remove`` takes; None if nothing new was stored."""
    repaired: bool = False
    """Whether a corrupt data file was repaired."""

    def reject_file(self, name: str, error: Exception | str) -> None:
        """Record that the file `name` is not imported. Only its first error is reported."""
        self.files.pop(name, None)
        self.refused.setdefault(name, str(error))

    def ignore_file(self, name: str, reason: str) -> None:
        """Record that the file `name` is not imported, without failing the command."""
        self.ignored[name] = reason

    def record_repair(self, target: str) -> None:
        """Record that the corrupt stored data of `target`, such as ``import 3``, was rewritten."""
        self.changes.append(f"Repaired {target}, whose stored data was corrupt.")
        self.repaired = True

    def require_success(self) -> None:
        """Raise `ImportRefusedError` if any file was rejected, or none was accepted."""
        # Worker threads record these in an arbitrary order.
        self.refused = dict(sorted(self.refused.items()))
        self.ignored = dict(sorted(self.ignored.items()))
        if self.refused or not self.files:
            raise ImportRefusedError(self)

    def __str__(self) -> str:
        lines = self._format_failures()
        if self.files:
            lines += self._format_row_counts()
        for reason in dict.fromkeys(self.ignored.values()):
            names = [name for name, file_reason in self.ignored.items() if file_reason == reason]
            lines.append(f"  Ignored {format_truncated_list(names, 1)}: {reason}.")
        lines += _format_indented(self.account.notes) + _format_indented(self.changes)
        if self.number is not None:
            lines.append(f"Stored as import {self.number}. `factorzoo remove {self.number}` undoes it.")
        elif self.files and not self.repaired:
            lines.append("The workspace is unchanged.")
        return "\n".join(lines)

    __repr__ = __str__

    def _format_failures(self) -> list[str]:
        if not self.refused:
            return [] if self.files else [f"Found no {self.kind}. Check the path."]
        messages = [
            message if name.rpartition("/")[2] in message else f"{name}: {message}"
            for name, message in self.refused.items()
        ]
        lines = list(dict.fromkeys(messages))
        if len(lines) > 1:
            lines = [f"{len(self.refused):,} files were rejected.", *_format_indented(lines)]
        return [*lines, "The other files were imported." if self.files else "Nothing was imported."]

    def _format_row_counts(self) -> list[str]:
        account = self.account
        layouts = ", ".join(dict.fromkeys(self.files.values()))
        coverage = f": {self.coverage}" if self.coverage else ""
        restored = f" ({account.restored:,} of them restored from trades)" if account.restored else ""
        return [
            f"Read {self.kind} from {format_count(len(self.files), 'file')} ({layouts}){coverage}.",
            f"  Rows: {account.read:,} read, {account.kept:,} kept{restored}, "
            f"{account.skipped.total():,} skipped.",
            *_format_reasons("Skipped", account.skipped),
            *_format_reasons("Kept without an invalid field", account.nullified),
        ]


class ImportRefusedError(FactorzooError):
    """Some files were rejected. `report` lists them, and describes what was stored of the others."""

    def __init__(self, report: ImportReport) -> None:
        super().__init__(report)
        self.report = report


def _format_reasons(label: str, row_counts: Counter[str]) -> list[str]:
    reasons = "; ".join(f"{count:,} {reason}" for reason, count in row_counts.most_common() if count)
    return [f"  {label}: {reasons}."] if reasons else []


def _format_indented(lines: Sequence[str]) -> list[str]:
    """Indent `lines`, and truncate them if that saves at least one line."""
    if len(lines) > MAX_LINES_SHOWN + 1:
        lines = [*lines[:MAX_LINES_SHOWN], f"... and {len(lines) - MAX_LINES_SHOWN:,} more."]
    return [f"  {line}" for line in lines]
