"""Store installs in a binary cache, and list what one holds."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from buildtool.base.errors import ExternalError, UsageError
from buildtool.base.traversal import closure
from buildtool.binary_cache.entries import CacheEntry, Verdict, check_pushable, push, verdict_on
from buildtool.operations.observer import Observer
from buildtool.operations.workspace import Workspace
from buildtool.plan.graph import InstallGraph
from buildtool.store.installs import list_installs
from buildtool.store.locks import Locks
from buildtool.store.replaced import kept_install, kept_trees


def cache_directories(workspace: Workspace, named: str | None) -> list[Path]:
    caches = workspace.settings.binary_cache if named is None else [named]
    if not (found := [Path(each) for each in caches if "://" not in each]):
        raise UsageError("name a directory with --to or binary-cache; a web server can then serve it")
    return found


def push_installs(
    workspace: Workspace, named: Sequence[str], cache: Path, observer: Observer, *, force: bool = False
) -> dict[str, Verdict]:
    """Push the named installs, and all that they were built with, to a binary cache.

    All are checked before any is pushed, since what was built on an altered install is in doubt too.
    """
    layout, key = workspace.layout, workspace.settings.cache_signing_key
    modules = closure(named, InstallGraph(layout).built_with)[::-1]
    verdicts: dict[str, Verdict] = {}
    wanted = []
    with Locks(layout, writing=False) as locks:
        if busy := [module for module in modules if not locks.take(module, exclusive=False)]:
            raise ExternalError(f"{busy[0]} is being changed; push it when that is done")
        for module, prefix, receipt, _ in list_installs(layout, modules):
            if not (receipt and receipt.key):
                observer.say(
                    f"{module} is left out: only what bt has built in one go has a key. --rebuild gives it one."
                )
                continue
            kept = [kept_install(module, tree).build_id for tree in kept_trees(layout, module)]
            verdicts[module] = verdict_on(receipt, cache, key, None if force else kept)
            if verdicts[module] == "superseded":
                observer.say(f"The cache has a later build of {module}; --force replaces it with this one.")
            elif verdicts[module] == "pushed":
                check_pushable(prefix, receipt)
                wanted.append((prefix, receipt))
        for prefix, receipt in wanted:
            push(prefix, receipt, cache, key)
    return verdicts


def list_entries(caches: Sequence[Path], observer: Observer) -> Iterator[tuple[Path, CacheEntry]]:
    for path in (path for cache in caches for path in sorted(cache.glob("*/*/*.json"))):
        try:
            yield path, CacheEntry.read(path)
        except UsageError as error:
            observer.say(str(error))
