"""Format counts and lists for messages."""

from collections.abc import Sequence


def format_count(count: int, noun: str) -> str:
    """Return text such as ``1 file``, ``1,200 files`` or ``2 indexes``."""
    if count == 1:
        return f"1 {noun}"
    suffix = "es" if noun.endswith("x") else "s"
    return f"{count:,} {noun}{suffix}"


def format_truncated_list(items: Sequence[object], limit: int = 3) -> str:
    """Return the first `limit` items and a count of the rest: ``a, b, c and 4 more``."""
    text = ", ".join(map(str, items[:limit]))
    if len(items) > limit:
        text += f" and {len(items) - limit:,} more"
    return text
