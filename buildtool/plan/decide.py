"""Decide what to do with each package that a request needs."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from buildtool.base.traversal import closure
from buildtool.plan.decision import Adopt, BuildWhole, Extend, Keep
from buildtool.plan.graph import InstallGraph
from buildtool.plan.plan import Change, Package
from buildtool.plan.request import Extent, Request
from buildtool.recipes.extensions import files_of


class Decided(NamedTuple):
    packages: dict[str, Package]
    needed: set[str]
    """The modules that must be there when the plan has been carried out."""


def decide(
    found: Mapping[str, Package], request: Request, dependents: Sequence[str], installs: InstallGraph
) -> Decided:
    """Decide what to do with each package.

    `found` lists them in their present state, dependencies first. The `dependents` are rebuilt if they are outdated.

    A rebuild makes what stands on it outdated, which may make that be rebuilt, and its build dependencies needed.
    So what is needed and what is outdated are computed in turn, until neither changes.
    """
    renewable = set(dependents)
    packages = {module: _intended(package, request, module in renewable) for module, package in found.items()}
    while True:
        needed = _needed(packages, request, renewable, installs)
        renewed: set[str] = set()
        settled = True
        for module, package in packages.items():
            if renewed and (fresh := _consequences(package, renewed, packages, installs)):
                outdated = package.replace(state="outdated", changes=(*package.changes, *fresh))
                packages[module] = package = _intended(outdated, request, module in renewable)
                settled = False
            if module in needed and package.whole_build and not package.throwaway:
                renewed.add(module)
        if settled:
            break
    for module in packages.keys() - needed:
        if packages[module].action != "none":
            packages[module] = packages[module].replace(decision=Keep())
    _spread_throwaway(packages)
    return Decided(packages, needed)


def _intended(package: Package, request: Request, is_dependent: bool) -> Package:
    """The package with the decision that holds if it is needed."""
    if package.state == "host":
        return package
    if request.extent != "whole" and not is_dependent and (partial := _partial_build(package, request.extent)):
        return partial
    install, named = package.install, package.named
    build = BuildWhole(
        anew=named and (request.rebuild or request.report),
        reported=named and request.report,
        throwaway=bool(install and named and request.report and not (request.rebuild or request.rebuild_dependents)),
        resume=request.resume and package.module in request.failed_builds,
    )
    renews = (
        request.rebuild_outdated
        or is_dependent
        or (named and (request.rebuild_dependents or not request.keep_outdated))
    )
    if install and not (build.anew or (named and build.resume) or (package.changes and renews)):
        return package
    return package.replace(decision=build)


def _partial_build(package: Package, extent: Extent) -> Package | None:
    """The package under `--skip` or `--module-only`. None for a package that they do not concern."""
    if extent == "extensions":
        if not (package.install and package.named):
            return None
        extended = package.replace(decision=Extend())
        return extended if extended.parts else package
    # There is no prefix to write a module for where a recipe has no files, so it is installed as usual.
    has_a_prefix = package.named if package.install else not package.recipe or files_of(package.recipe)
    return package.replace(decision=Adopt()) if has_a_prefix else None


def _needed(packages: Mapping[str, Package], request: Request, renewable: set[str], installs: InstallGraph) -> set[str]:
    def needs(module: str) -> Sequence[str]:
        package = packages.get(module)
        if package and package.action == "build":
            return package.needs
        if package and not (package.install and package.install.receipt):
            if not package.install or installs.layout.hierarchical:  # A hierarchy's modules have short names.
                return package.dependencies
            loaded = installs.named_by(module)  # EasyBuild may have built it with `--filter-deps`.
            return [each for each in package.dependencies if each in loaded]
        return installs.runs_with(module)  # What was only needed to build it, or came from the host, need not be there.

    named = [package for package in packages.values() if package.named]
    starts = [need for each in named for need in each.needs] if request.only_deps else [each.module for each in named]
    return set(closure([*starts, *renewable], needs))


def _consequences(
    package: Package, renewed: set[str], packages: Mapping[str, Package], installs: InstallGraph
) -> list[Change]:
    """The changes by which this run's rebuilds make an install outdated.

    Installing a removed build dependency again is not one.
    """
    if not (package.install and package.install.receipt):
        return []
    known = {change.what for change in package.changes}
    below = (each for each in dict.fromkeys(installs.stood_on(package.module)) if each in renewed and each not in known)
    return [Change(each, f"{each} is built again") for each in below if packages[each].install]


def _spread_throwaway(packages: dict[str, Package]) -> None:
    """Make every build on top of a throwaway prefix a throwaway too, since it would break when that is removed."""
    on_throwaway: set[str] = set()
    for module, package in packages.items():
        if package.throwaway or on_throwaway.intersection(package.needs):
            on_throwaway.add(module)
            if package.whole_build:
                packages[module] = package.replace(decision=package.whole_build.replace(throwaway=True))
