import graphlib
import os
import time
from pathlib import Path

from buildtool.cli.context import Context
from buildtool.cli.output import print_json, say
from buildtool.errors import UsageError, did_you_mean
from buildtool.signals import uninterrupted
from buildtool.store.installs import candidates, dependents, find_install, list_installs
from buildtool.store.layout import Layout
from buildtool.store.locks import Locks
from buildtool.store.manifest import read_manifest
from buildtool.store.transaction import Transaction, recover

_POLL_SECONDS = 0.2


def run(context: Context) -> int:
    if not (context.arguments or "unused" in context.options):
        raise UsageError("usage: bt uninstall PACKAGE..., or bt uninstall --unused")
    layout, users = context.layout, dependents(context.layout)
    doomed = set(_named(context))
    for module in doomed:
        _check(layout, module, [user for user in users.get(module, ()) if user not in doomed])
    if "unused" in context.options:
        doomed |= _unused(layout, doomed, users)
    removed = []
    for module in graphlib.TopologicalSorter(
        {each: doomed.intersection(users.get(each, ())) for each in sorted(doomed)}
    ).static_order():
        _remove(layout, module)
        kept = layout.prefix(module).exists()
        removed.append({"module": module, "kept": layout.prefix(module) if kept else None})
        if not context.json:
            print(f"removed {module}" + f"; files that bt did not install stay in {layout.prefix(module)}" * kept)
    if context.json:
        print_json({"removed": removed})
    elif not removed:
        say("nothing is unused")
    return 0


def _named(context: Context) -> list[str]:
    """A name is not taken to mean the nearest or the newest, as it is where nothing can be lost."""
    installed, modules = [each.module for each in list_installs(context.layout)], []
    for query in context.arguments:
        wanted = context.catalog.read(Path(query)).module if query.endswith(".eb") and os.path.isfile(query) else query
        word = wanted.lower().removesuffix(".eb").replace("/", "-")
        fitting = [
            each for each in installed if word in (each.lower().replace("/", "-"), each.lower().partition("/")[0])
        ]
        if not fitting:
            hint = did_you_mean(wanted, installed, otherwise="see 'bt list'")
            raise UsageError(f"{wanted} is not installed in {context.layout.root}; {hint}")
        if len(fitting) > 1 and wanted not in fitting:
            raise UsageError(f"'{query}' may mean {' or '.join(fitting)}; name one")
        modules.append(wanted if wanted in fitting else fitting[0])
    return modules


def _check(layout: Layout, module: str, users: list[str]) -> None:
    if users:
        raise UsageError(f"{module} is needed by {', '.join(users)}; uninstall those with it, or keep it")
    if install := find_install(layout, module):
        if install.unreadable:
            raise install.unreadable
        if not install.receipt:
            raise UsageError(f"{module} was not installed by bt, which removes only what it installed")
        read_manifest(install.prefix)


def _unused(layout: Layout, doomed: set[str], users: dict[str, list[str]]) -> set[str]:
    installed = {each.module for each in candidates(layout)} - doomed
    needs: dict[str, list[str]] = {}
    for module, each in users.items():
        for user in each:
            needs.setdefault(user, []).append(module)
    wanted = [module for module in installed if not layout.dependency_mark(module).exists()]
    unused = installed.difference(wanted)
    for module in wanted:
        fresh = unused.intersection(needs.get(module, ()))
        unused -= fresh
        wanted += fresh
    return {module for module in unused if (install := find_install(layout, module)) and install.receipt}


def _remove(layout: Layout, module: str) -> None:
    with Locks(layout) as locks:
        if not locks.take(module, exclusive=True):
            say(f"{module}: waiting: it is in use by another bt or by EasyBuild")
            while not locks.take(module, exclusive=True):
                time.sleep(_POLL_SECONDS)
        recover(layout, module)
        _check(layout, module, dependents(layout).get(module, []))  # A build may have ended on it since.
        with uninterrupted():
            Transaction.describe(layout, module, "").remove()
