"""Signals that ask `bt` to stop become an exception, so that everything is put back on the way out."""

import contextlib
import signal
from collections.abc import Iterable, Iterator

from buildtool.base.errors import Interrupted

STOPPING = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def stop_on(signals: Iterable[int]) -> None:
    def interrupt(number: int, _: object) -> None:
        for each in STOPPING:  # A second one must not cut the cleaning up short.
            signal.signal(each, lambda *_: None)
        raise Interrupted(number)

    for number in signals:
        signal.signal(number, interrupt)


def ignore_for_itself_alone() -> None:
    """Replace each ignored stop signal by a handler that does nothing, so that child programs do not inherit SIG_IGN.

    Under `nohup` or after `&` in a script, the tests of packages such as Python would otherwise fail.
    """
    for number in (*STOPPING, signal.SIGQUIT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@contextlib.contextmanager
def uninterrupted() -> Iterator[None]:
    before = signal.pthread_sigmask(signal.SIG_BLOCK, STOPPING)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
