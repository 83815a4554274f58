from pathlib import Path

from buildtool.base.errors import ExternalError, UsageError
from buildtool.base.traversal import closure
from buildtool.binary_cache.entries import check_pushable, push, verdict_on
from buildtool.cli.context import Context
from buildtool.cli.lookup import named_installs
from buildtool.cli.output import print_columns, print_json, say
from buildtool.plan.graph import InstallGraph
from buildtool.store.installs import list_installs
from buildtool.store.locks import Locks
from buildtool.store.replaced import kept_install, kept_trees


def directories(context: Context) -> list[Path]:
    named = [context.options["to"]] if "to" in context.options else context.settings.binary_cache
    if not (found := [Path(each) for each in named if "://" not in each]):
        raise UsageError("name a directory with --to or binary-cache; a web server can then serve it")
    return found


def run(context: Context) -> int:
    cache, layout, key = directories(context)[0], context.layout, context.settings.cache_signing_key
    installs, results = InstallGraph(layout), {}
    modules = closure(named_installs(context), installs.built_with)[::-1]
    with Locks(layout, writing=False) as locks:
        if busy := [module for module in modules if not locks.take(module, exclusive=False)]:
            raise ExternalError(f"{busy[0]} is being changed; push it when that is done")
        wanted = []
        for install in list_installs(layout, modules):
            if not ((receipt := install.receipt) and receipt.key):
                say(
                    f"{install.module} is left out: only what bt has built in one go has a key. --rebuild gives it one."
                )
                continue
            kept = [kept_install(install.module, tree).build_id for tree in kept_trees(layout, install.module)]
            results[install.module] = verdict_on(receipt, cache, key, None if "rebuild" in context.options else kept)
            if results[install.module] == "superseded":
                say(f"The cache has a later build of {install.module}; --force replaces it with this one.")
            elif results[install.module] == "pushed":
                check_pushable(install.prefix, receipt)  # All first: what stands on an altered install is in doubt too.
                wanted.append((install.prefix, receipt))
        for prefix, receipt in wanted:
            push(prefix, receipt, cache, key)
    if context.json:
        print_json({"cache": cache, "packages": results})
    else:
        print_columns((f"{result:7}", module) for module, result in results.items())
    return 0
