"""From a request to a plan: resolve it, see how each package stands, decide, and find all that is in the way."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from buildtool.base.diagnostics import RecipeError
from buildtool.base.traversal import closure, nearest_among
from buildtool.build.registry import Registry
from buildtool.node.host import find_on_host
from buildtool.plan.checks.install_checks import InstallChecks
from buildtool.plan.checks.node_checks import NodeChecks
from buildtool.plan.decide import decide
from buildtool.plan.decision import Adopt, Decision, Keep, Republish, UseHost
from buildtool.plan.fingerprint import Fingerprints
from buildtool.plan.graph import InstallGraph
from buildtool.plan.outdated import UNRESOLVED, changes_below, changes_of_its_own
from buildtool.plan.plan import Change, Package, Plan, State
from buildtool.plan.problem import Problem
from buildtool.plan.request import Request
from buildtool.plan.resolve import Resolved, Resolver
from buildtool.recipes.catalog import Catalog
from buildtool.recipes.names import package_of
from buildtool.recipes.recipe import Recipe
from buildtool.settings.values import Settings
from buildtool.store.fingerprint import FROM_THE_HOST
from buildtool.store.installs import Install, read_module_file
from buildtool.store.layout import Layout, Placement
from buildtool.store.modules.module_file import ModuleFile
from buildtool.toolchains.table import COMPILER_TOOLCHAINS, MPI_LIBRARIES

if TYPE_CHECKING:
    from buildtool.plan.checks.destination_checks import Destinations
    from buildtool.plan.checks.easyblock_checks import EasyblockChecks
    from buildtool.plan.checks.recipe_checks import Checks
    from buildtool.plan.checks.version_conflicts import VersionConflicts


class Planner:
    def __init__(self, settings: Settings, catalog: Catalog, easyblocks: Registry, request: Request) -> None:
        self._settings = settings
        self._catalog = catalog
        self._easyblocks = easyblocks
        self._request = request
        self._installs = InstallGraph(Layout(settings.installpath, hierarchical=settings.hierarchical))
        self._fingerprints = Fingerprints(settings, easyblocks, catalog.collections, catalog.cache)

    def plan(self) -> Plan:
        dependents: dict[str, Recipe] = {}
        while True:
            packages, needed = decide(self.survey(dependents.values()), self._request, list(dependents), self._installs)
            if not (more := self._further_dependents(packages, dependents)):
                break
            dependents |= more
        for module, package in packages.items():
            if package.state == "host" and module in needed:
                packages[module] = self._from_host(package)
        plan = Plan(packages, self._installs.layout, self._installs)
        self._add_problems(plan, needed)
        return plan._replace(together=_together(plan)) if self._request.rebuild_dependents else plan

    def survey(self, dependents: Collection[Recipe] = ()) -> dict[str, Package]:
        """Each package that the request leads to, as it is now, dependencies first."""
        receipts = [install.receipt for each in dependents if (install := self._installs.find(each.module))]
        resolved = Resolver(
            self._catalog,
            lambda module: bool(self._installs.find(module)),
            [*self._request.recipes, *dependents],
            known=self._request.known,
            use_host=self._settings.use_host,
            filters=self._settings.filter_deps,
            left_out={receipt.module: receipt.left_out for receipt in receipts if receipt and receipt.fingerprint},
        ).resolve()
        placed: Mapping[str, Placement] = {}
        if self._settings.hierarchical:
            from buildtool.plan.placement import placements

            placed = placements(resolved)
            paths = {module: each.path for module, each in placed.items()}
            self._installs = InstallGraph(self._installs.layout._replace(module_paths=paths))
        named = {recipe.module for recipe in self._request.recipes}
        return {
            module: self._as_found(each, module in named, placed.get(module), resolved)
            for module, each in resolved.items()
        }

    def _further_dependents(self, packages: Mapping[str, Package], known: Collection[str]) -> dict[str, Recipe]:
        """The recipes that --rebuild-dependents adds: bt's installs that depend on a named or replaced package."""
        if not self._request.rebuild_dependents:
            return {}
        from buildtool.plan.installed_recipes import recipe_to_build

        below = [module for module, package in packages.items() if package.named or package.replaces]
        installs = (self._installs.all[module] for module in self._installs.dependents_of(below) if module not in known)
        return {each.module: recipe_to_build(self._catalog, each) for each in installs if each.receipt}

    def _as_found(
        self, resolved: Resolved, named: bool, placement: Placement | None, others: Mapping[str, Resolved]
    ) -> Package:
        module, recipe = resolved.module, resolved.recipe
        if resolved.host:
            return Package(module, None, None, False, "host", UseHost(), None)
        install = self._installs.find(module)
        changes = tuple(self._changes(install, resolved, others)) if install else ()
        state: State = "missing" if not install else "outdated" if changes else "installed"
        decision: Decision = Keep()
        if recipe and install and install.receipt:
            layout, syntax = self._installs.layout, self._settings.module_syntax
            if not ModuleFile(layout, recipe, install.receipt, syntax, placement).is_current(self._catalog.cache):
                is_gone = not read_module_file(layout, module, syntax).strip()
                decision = Republish() if is_gone or not changes else Keep()
                state = "missing" if is_gone and not changes else state
        return Package(
            module=module,
            recipe=recipe,
            path=resolved.path,
            named=named,
            state=state,
            decision=decision,
            install=install,
            dependencies=tuple(resolved.dependencies),
            builddependencies=tuple(resolved.builddependencies),
            left_out=tuple(resolved.left_out),
            changes=changes,
            problems=tuple(resolved.problems),
            placement=placement,
        )

    def _changes(self, install: Install, resolved: Resolved, others: Mapping[str, Resolved]) -> Iterator[Change]:
        if (receipt := install.receipt) and resolved.recipe:
            needs = {module: self._kind_of(others[module]) for module in resolved.needs}
            hosts = receipt.fingerprint.host if receipt.fingerprint else ()
            try:
                now = self._fingerprints.to_compare(resolved.recipe, install.prefix, needs, hosts)
                yield from changes_of_its_own(receipt, resolved.recipe, now)
            except RecipeError as error:  # In an extension or a component.
                resolved.problems.append(Problem("recipe", error.cause))
        yield from changes_below(install, self._installs)

    def _kind_of(self, need: Resolved) -> str:
        if need.host:
            return FROM_THE_HOST
        return "" if need.path or self._installs.find(need.module) else UNRESOLVED

    def _from_host(self, package: Package) -> Package:
        name, problems = package_of(package.module), []
        if not (host := find_on_host(name, self._settings.environ, self._settings.host_path)):
            problems.append(
                f"use-host names {name}, but neither a program on PATH nor pkg-config tells of it. Have it "
                f"installed; or, to leave it out unchecked, use --filter-deps={name}."
            )
        if self._settings.hierarchical and (name in COMPILER_TOOLCHAINS or name in MPI_LIBRARIES):
            problems.append(f"a hierarchy of modules needs a module of {name}, so it cannot come from the host")
        return package.replace(problems=tuple(Problem("host", each) for each in problems), decision=UseHost(host))

    def _add_problems(self, plan: Plan, needed: Collection[str]) -> None:
        """Give each package its problems. One that is not needed keeps none, unless it is named."""
        conflicts = None
        of_installs = InstallChecks(plan, self._request, self._catalog.cache)
        fit = NodeChecks(self._settings, self._easyblocks.compiles)
        for module, package in plan.packages.items():
            if module in needed:
                problems = (*package.problems, *of_installs.problems(package), *self._of_building(package, plan))
                if package.action == "build" and package.recipe:
                    conflicts = conflicts or _version_conflicts(plan)
                    problems += tuple(conflicts.problems(package))
            else:
                problems = package.problems if package.named else ()
            if problems != package.problems:
                package = package.replace(problems=problems)
            plan.packages[module] = (
                fit.fitted(package, plan.packages) if package.action == "build" and package.recipe else package
            )

    def _of_building(self, package: Package, plan: Plan) -> Iterator[Problem]:
        if not package.recipe or package.action == "none":
            return
        try:
            if package.action == "build":
                yield from self._easyblock_checks.problems(package.recipe, lambda name: _loads(plan, package, name))
                yield from self._checks.problems(package.recipe, building=not isinstance(package.decision, Adopt))
            yield from self._destinations.problems(package, may_replace_files=self._request.rebuild)
        except RecipeError as error:  # In an extension or a component.
            yield Problem("recipe", error.cause)

    # A plan with nothing to do needs none of these three, and does not load them.

    @cached_property
    def _checks(self) -> "Checks":
        from buildtool.plan.checks.recipe_checks import Checks

        return Checks(self._settings, self._catalog.collections, self._catalog.cache)

    @cached_property
    def _easyblock_checks(self) -> "EasyblockChecks":
        from buildtool.plan.checks.easyblock_checks import EasyblockChecks

        return EasyblockChecks(self._settings, self._easyblocks)

    @cached_property
    def _destinations(self) -> "Destinations":
        from buildtool.plan.checks.destination_checks import Destinations

        return Destinations(self._settings, self._installs.layout, self._catalog.collections)


def _version_conflicts(plan: Plan) -> "VersionConflicts":
    from buildtool.plan.checks.version_conflicts import VersionConflicts

    return VersionConflicts(plan)


def _loads(plan: Plan, package: Package, name: str) -> bool:
    """Whether a package's build has one of this name loaded. Its own dependencies are the quicker to look through."""

    def among(modules: Iterable[str]) -> bool:
        return any(package_of(module).lower() == name.lower() for module in modules)

    return among(package.needs) or among(closure(package.needs, plan.runs_with))


def _together(plan: Plan) -> frozenset[str]:
    """The packages to install in one transaction: those that are replaced, and new ones built on them.

    Other new packages can stay even if that transaction fails.
    """
    building: Sequence[str] = [module for module, package in plan.packages.items() if package.action == "build"]
    members: set[str] = set()
    for module, below in nearest_among(building, plan.built_on).items():
        if plan.packages[module].replaces or members & below:
            members.add(module)
    return frozenset(members)
