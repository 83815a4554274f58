"""Work on many recipes with all usable cores."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

_T = TypeVar("_T")
_BATCH = 100
_work: list[Callable[[str], Any]] = []
"""The function to call. A forked process inherits it, so it need not be pickled."""


def in_order(work: Callable[[str], _T], queries: Sequence[str], cores: int) -> Iterator[_T]:
    if (processes := min(cores, len(queries) // _BATCH)) < 2:
        yield from map(work, queries)
        return
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    _work[:] = [work]
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _prepare)
    try:
        yield from pool.map(_do, queries, chunksize=_BATCH)
    finally:
        pool.shutdown(cancel_futures=True)


def _prepare() -> None:
    import signal

    from buildtool.process.confinement.linux import die_with_parent

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    die_with_parent()


def _do(query: str) -> Any:
    return _work[0](query)
