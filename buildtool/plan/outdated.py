"""What makes an install outdated: how its fingerprint differs from the one that a build would have now.

What a receipt of format 1 lacks is unknown, not different, so an upgrade of bt makes nothing outdated.
"""

from collections.abc import Iterator, Mapping

from buildtool.base.traversal import closure
from buildtool.plan.graph import InstallGraph
from buildtool.plan.plan import Change
from buildtool.recipes.names import package_of
from buildtool.recipes.recipe import Recipe
from buildtool.store.fingerprint import FROM_THE_HOST, Fingerprint, format_1_digests
from buildtool.store.installs import Install
from buildtool.store.outdated_marks import marked_reasons
from buildtool.store.receipt import Receipt

PREFIX = "prefix"
UNRESOLVED = "unresolved"
"""The placeholder key of a dependency that has neither a recipe nor an install, so that its module is a guess."""


def changes_of_its_own(receipt: Receipt, recipe: Recipe, now: Fingerprint) -> Iterator[Change]:
    """The changes in an install's recipe, easyblocks, settings and host packages since it was built."""
    before, parameters = receipt.parameters, now.parameters if receipt.fingerprint else format_1_digests(recipe)
    changed = [name for name in sorted({*before, *parameters}) if before.get(name) != parameters.get(name)]
    yield from map(Change, changed)
    for name, pin in now.sources.items():
        if (used := receipt.sources.get(name)) and pin and not pin.startswith("commit ") and used not in pin.split():
            yield Change(name)
    if not (then := receipt.fingerprint):
        return
    yield from (Change(name, by_settings=not now.code[name]) for name in _differing(then.code, now.code))
    yield from (Change(f"the setting {name}", by_settings=True) for name in _differing(then.settings, now.settings))
    for name in _differing(then.host, now.host):
        yield Change(name, f"the host's {name} was {then.host[name]}, and is now {now.host[name]}")
    if not {"dependencies", "builddependencies"}.intersection(changed):
        yield from (change._replace(by_settings=True) for change in _other_needs(then.needs, now.needs))


def changes_below(install: Install, installs: InstallGraph) -> Iterator[Change]:
    """The changes that need no recipe to find: a moved prefix, and dependencies that were replaced or removed."""
    if install.moved_from:
        yield Change(PREFIX, f"it was built for {install.moved_from}")
    if not (receipt := install.receipt):
        return
    marked = marked_reasons(installs.layout, install) if install.module in installs.marked_outdated else {}
    yield from (Change(module, words) for module, words in marked.items())
    for module in dict.fromkeys(each for each in installs.stood_on(install.module) if each not in marked):
        if not (dependency := installs.find(module)):
            if module in installs.runs_with(install.module):
                yield Change(module, f"{module} is no longer installed")
        elif not stood_on_this_build(receipt, dependency) and _matters(receipt, dependency, installs):
            is_older = dependency.receipt and dependency.receipt.installed_at < receipt.installed_at
            yield Change(module, f"{module} was {'rolled back' if is_older else 'rebuilt'} after it")


def stood_on_this_build(receipt: Receipt, dependency: Install) -> bool:
    """Whether the dependency is the build that the receipt's package stood on. True where that is not known."""
    if receipt.fingerprint:
        return dependency.unreadable is not None or receipt.fingerprint.builds.get(dependency.module) in (
            dependency.build_id,
            None,
        )
    # Format 1 has no build ids, so times are compared. An adopted dependency, which has no build time, counts as older.
    built = dependency.receipt
    return not (built and (built.seconds or built.key) and built.installed_at > receipt.installed_at)


def _matters(receipt: Receipt, dependency: Install, installs: InstallGraph) -> bool:
    """Whether another build of a dependency makes the install outdated.

    A build-only dependency that was removed and installed again unchanged does not.
    """
    if not dependency.receipt or _is_a_rebuild(dependency.receipt, installs):
        return True
    key_then = receipt.fingerprint.needs.get(dependency.module) if receipt.fingerprint else None
    if key_then and key_then != dependency.receipt.key:
        return True
    return dependency.module in closure([receipt.module], installs.runs_with)


def _is_a_rebuild(receipt: Receipt, installs: InstallGraph) -> bool:
    return bool(receipt.replaced) or (
        not receipt.fingerprint and installs.layout.beside(receipt.module, "old").exists()
    )


def _differing(then: Mapping[str, str], now: Mapping[str, str]) -> list[str]:
    return [name for name in then if name in now and then[name] != now[name]]


def _other_needs(then: Mapping[str, str], now: Mapping[str, str]) -> Iterator[Change]:
    """The changes in an unchanged recipe's dependencies.

    They come from filter-deps, use-host, or a recipe for another toolchain.
    """
    before, after = ({package_of(module): module for module in each} for each in (then, now))
    for name in dict.fromkeys((*before, *after)):
        old, new = before.get(name), after.get(name)
        if not old:
            yield Change(str(new), f"it was built without {new}")
        elif not new:
            yield Change(old, f"it was built with {old}, which is now left out")
        elif then[old] == FROM_THE_HOST and now[new] not in (FROM_THE_HOST, UNRESOLVED):
            yield Change(new, f"it was built with the host's {name}, not with {new}")
        elif now[new] == FROM_THE_HOST != then[old]:
            yield Change(old, f"it was built with {old}, which is now taken from the host")
        elif old != new and now[new] not in (FROM_THE_HOST, UNRESOLVED):
            yield Change(new, f"it was built with {old}, not with {new}")
