"""The errors that users are meant to read. Each names a cause and a remedy."""

from collections.abc import Iterable
from difflib import get_close_matches

_MAX_LISTED_CHOICES = 15


class FactorzooError(Exception):
    """A problem that the user can fix. The command line prints it without a traceback."""


class MissingDataError(FactorzooError):
    """The job needs data that has not been imported."""


def unknown(what: str, name: str, known: Iterable[str], remedy: str = "") -> FactorzooError:
    """Return the error for a `name` that is not among `known`, suggesting the closest matches.

    `what` is the kind of name, such as "factor". `remedy` is an optional closing sentence.
    """
    choices = sorted(known)
    matches = get_close_matches(name.lower(), choices, n=3)
    sentences = [f"Unknown {what} {name!r}."]
    if matches:
        sentences.append(f"Did you mean {' or '.join(map(repr, matches))}?")
    elif 0 < len(choices) <= _MAX_LISTED_CHOICES:
        sentences.append(f"Choose from: {', '.join(choices)}.")
    if remedy:
        sentences.append(remedy)
    return FactorzooError(" ".join(sentences))


def cause(error: BaseException) -> str:
    """Return the message of `error`, prefixed with its type unless it is a `FactorzooError`."""
    return str(error) if isinstance(error, FactorzooError) else f"{type(error).__name__}: {error}"
