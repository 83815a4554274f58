import graphlib
from collections.abc import Iterator

from buildtool.cli.context import Context
from buildtool.cli.naming import as_name
from buildtool.cli.output import print_json, say
from buildtool.errors import UsageError, did_you_mean
from buildtool.signals import uninterrupted
from buildtool.store.installs import Install, dependents, list_installs, modules_meant_by
from buildtool.store.layout import Layout
from buildtool.store.locks import Locks
from buildtool.store.manifest import read_manifest
from buildtool.store.transaction import Transaction, recover


def run(context: Context) -> int:
    if not (context.arguments or "unused" in context.options):
        raise UsageError("usage: bt uninstall PACKAGE..., or bt uninstall --unused")
    layout = context.layout
    doomed = {_named(context, query) for query in context.arguments}
    if "unused" in context.options:
        installs, users = _survey(layout)
        doomed |= _unused(layout, [each for each in installs.values() if each.module not in doomed], users)
    removed = []
    for module in _removing(layout, doomed):
        kept = layout.prefix(module).exists()
        removed.append({"module": module, "kept": layout.prefix(module) if kept else None})
        if not context.json:
            print(f"removed {module}" + f"; files that bt did not install stay in {layout.prefix(module)}" * kept)
    if context.json:
        print_json({"removed": removed})
    elif not removed:
        say("nothing is unused")
    return 0


def _survey(layout: Layout) -> tuple[dict[str, Install], dict[str, list[str]]]:
    installs = {each.module: each for each in list_installs(layout)}
    return installs, dependents(layout, installs.values())


def _named(context: Context, query: str) -> str:
    """A name is not taken to mean the nearest or the newest, as it is where nothing can be lost."""
    layout, wanted = context.layout, as_name(context, query)
    installed = [each.module for each in list_installs(layout, modules_meant_by(layout.software, wanted))]
    word = wanted.lower().removesuffix(".eb").replace("/", "-")
    fitting = [each for each in installed if word in (each.lower().replace("/", "-"), each.lower().partition("/")[0])]
    if not fitting:
        hint = did_you_mean(wanted, (each.module for each in list_installs(layout)), otherwise="see 'bt list'")
        raise UsageError(f"{wanted} is not installed in {layout.root}; {hint}")
    if len(fitting) > 1 and wanted not in fitting:
        raise UsageError(f"'{query}' may mean {' or '.join(fitting)}; name one")
    return wanted if wanted in fitting else fitting[0]


def _check(doomed: set[str], installs: dict[str, Install], users: dict[str, list[str]]) -> None:
    for module in sorted(doomed):
        if others := [user for user in users.get(module, ()) if user not in doomed]:
            raise UsageError(f"{module} is needed by {', '.join(others)}; uninstall those with it, or keep it")
        if install := installs.get(module):
            if install.unreadable:
                raise install.unreadable
            if not install.receipt:
                raise UsageError(f"{module} was not installed by bt, which removes only what it installed")
            read_manifest(install.prefix)


def _unused(layout: Layout, staying: list[Install], users: dict[str, list[str]]) -> set[str]:
    needs: dict[str, list[str]] = {}
    for module, each in users.items():
        for user in each:
            needs.setdefault(user, []).append(module)
    unused = {each.module for each in staying if each.receipt and layout.dependency_mark(each.module).exists()}
    wanted = [each.module for each in staying if each.module not in unused]
    for module in wanted:
        fresh = unused.intersection(needs.get(module, ()))
        unused -= fresh
        wanted += fresh
    return unused


def _removing(layout: Layout, doomed: set[str]) -> Iterator[str]:
    """All are locked at once, so that one look at the tree does for all. It waits with no lock in hand."""
    while doomed:
        with Locks(layout) as locks:
            busy = next((each for each in sorted(doomed) if not locks.take(each, exclusive=True)), "")
            for module in () if busy else doomed:
                recover(layout, module)
            installs, users = _survey(layout)
            _check(doomed, installs, users)
            if not busy:
                first = {each: doomed.intersection(users.get(each, ())) for each in sorted(doomed)}
                for module in graphlib.TopologicalSorter(first).static_order():
                    with uninterrupted():
                        Transaction.describe(layout, module, "").remove()
                    yield module
                return
        say(f"{busy}: waiting: it is in use by another bt or by EasyBuild")
        with Locks(layout) as locks:
            locks.wait_for(busy, exclusive=True)
