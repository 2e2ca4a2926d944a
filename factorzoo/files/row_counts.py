"""The row counts of an import."""

from collections import Counter
from dataclasses import dataclass, field


@dataclass
class Account:
    """Row counts, which satisfy ``read == kept - restored + skipped.total()``."""

    read: int = 0
    kept: int = 0
    restored: int = 0
    skipped: Counter[str] = field(default_factory=Counter)
    """The number of omitted rows, by reason."""
    nullified: Counter[str] = field(default_factory=Counter)
    """The number of stored rows in which an invalid field was nullified, by reason."""
    notes: list[str] = field(default_factory=list)

    def add(self, other: Account) -> None:
        """Add the counts and the new notes of `other`."""
        self.read += other.read
        self.kept += other.kept
        self.restored += other.restored
        self.skipped += other.skipped
        self.nullified += other.nullified
        self.notes += [note for note in other.notes if note not in self.notes]
