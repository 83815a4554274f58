from pathlib import Path

from buildtool.build.bincache import push
from buildtool.cli.context import Context
from buildtool.cli.naming import named_installs
from buildtool.cli.output import print_json, say
from buildtool.errors import SurroundingsError, UsageError
from buildtool.store.installs import find_install
from buildtool.store.locks import Locks


def directories(context: Context) -> list[Path]:
    named = [context.options["to"]] if "to" in context.options else context.settings.binary_cache
    if not (found := [Path(each) for each in named if "://" not in each]):
        raise UsageError("name a directory with --to or binary-cache; a web server can then serve it")
    return found


def run(context: Context) -> int:
    cache, layout, modules, results = directories(context)[0], context.layout, named_installs(context), {}
    seen = set(modules)
    for module in modules:
        with Locks(layout, writing=False) as locks:
            if not locks.take(module, exclusive=False):
                raise SurroundingsError(f"{module} is being changed; push it when that is done")
            if not (install := find_install(layout, module)):
                continue
            if not ((receipt := install.receipt) and receipt.key):
                say(f"{module} is left out: only what bt has built in one go has a key. --rebuild gives it one.")
                continue
            stored = push(install.prefix, receipt, cache, context.settings.cache_signing_key)
        results[module] = "pushed" if stored else "present"
        if not context.json:
            print(f"{results[module]:8} {module}", flush=True)
        modules += (fresh := [each for each in (*receipt.dependencies, *receipt.builddependencies) if each not in seen])
        seen.update(fresh)
    if context.json:
        print_json({"cache": cache, "packages": results})
    return 0
