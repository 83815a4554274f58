"""What a confined child tells its parent. It is JSON of known types, since a pickle could run the child's code."""

import json
from collections.abc import Collection
from typing import Any

from buildtool.base.errors import BuildError, Error, ExternalError, UsageError
from buildtool.base.frozen import as_plain
from buildtool.base.json_record import from_plain
from buildtool.process.command import LoggedError
from buildtool.process.worker import Ended

_ERRORS = (LoggedError, BuildError, UsageError, ExternalError, Error)
"""An error arrives as the first of these that it is an instance of."""


def encode(message: object) -> bytes:
    if isinstance(message, Ended) and message.error:
        error = message.error
        where = [error.offset, error.exit_code] if isinstance(error, LoggedError) else []
        kind = next(each for each in _ERRORS if isinstance(error, each))
        return json.dumps(["error", [kind.__name__, str(error), where]]).encode()
    if isinstance(message, Ended):
        return json.dumps(["result", as_plain(message.value)]).encode()
    return json.dumps([type(message).__name__, as_plain(message)]).encode()


def decode(data: bytes, kinds: Collection[type], result: type) -> Any:
    """A message of one of the `kinds`, or the `Ended` that holds the job's error or its `result`."""
    try:
        name, value = json.loads(data)
        if name == "result":
            return Ended(from_plain(result, value))
        if name == "error":
            kind, text, where = value
            error = {each.__name__: each for each in _ERRORS}[kind]
            return Ended(error=error(from_plain(str, text), *from_plain(tuple[int, ...], where)))
        return from_plain({each.__name__: each for each in kinds}[name], value)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise BuildError(f"the build sent bt a message that it cannot read ({error!r:.80})") from None
