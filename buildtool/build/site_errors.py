"""Say where a site's own Python, a hook or an easyblock, went wrong."""

import traceback
from collections.abc import Sequence
from types import FunctionType

from buildtool.base.errors import UsageError


def describe_exception(error: Exception, files: Sequence[str]) -> str:
    """The exception, with the last line that ran in the first of the files that it passed through."""
    lines = {frame.filename: frame.lineno for frame in traceback.extract_tb(error.__traceback__)}
    place = next((f"{file}:{lines[file]}" for file in files if file in lines), files[0])
    return f"{place}: {type(error).__name__}: {error}"


def easyblock_failure(block: type, module: str, error: Exception) -> UsageError:
    """The error for an exception in the constructor of an easyblock, or in a method that the plan calls."""
    methods = [each for base in block.__mro__ for each in vars(base).values() if isinstance(each, FunctionType)]
    files = [method.__code__.co_filename for method in methods]
    return UsageError(f"the easyblock {block.__name__} failed on {module}: {describe_exception(error, files)}")
