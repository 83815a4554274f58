"""The failures that a user is told about, each with its exit status."""

from collections.abc import Iterable


class Error(Exception):
    """A failure whose message is the whole story: the place, the cause and the next move."""

    status = 1


class BuildError(Error):
    """A build or a test failed."""


class UsageError(Error):
    """Bad usage, settings or recipe, or a plan that cannot be built."""

    status = 2


class ExternalError(Error):
    """A download, the disk or something else outside the recipe failed."""

    status = 3


class Interrupted(BaseException):
    """A signal asked this process to stop."""

    def __init__(self, signal: int) -> None:
        super().__init__(signal)
        self.signal = signal


def nearest(word: str, known: Iterable[str], *, count: int = 1, cutoff: float = 0.7) -> list[str]:
    """The known words that `word` may be a misspelling of, best first."""
    import difflib

    spelling = {each.lower(): each for each in known}
    return [spelling[match] for match in difflib.get_close_matches(word.lower(), spelling, count, cutoff)]


def did_you_mean(word: str, known: Iterable[str], *, otherwise: str = "") -> str:
    matches = nearest(word, known)
    return f"did you mean '{matches[0]}'?" if matches else otherwise


def describe_os_error(error: OSError) -> str:
    return f"{error.filename}: {error.strerror}" if error.filename else str(error.strerror or error)
