"""Hierarchical module names: Core, Compiler/GCC/12.3.0 and MPI/GCC/12.3.0/OpenMPI/4.1.5, as EasyBuild lays them out."""

from collections.abc import Iterator, Mapping

from buildtool.plan.resolve import Resolved
from buildtool.recipes.dependencies import SYSTEM
from buildtool.recipes.names import package_of
from buildtool.recipes.recipe import Recipe
from buildtool.store.layout import Placement
from buildtool.toolchains.table import COMPILER_TOOLCHAINS, TOOLCHAINS


def placements(resolved: Mapping[str, Resolved]) -> dict[str, Placement]:
    """The place of each module in the hierarchy. `resolved` must list dependencies first."""
    placed: dict[str, Placement] = {}
    # For each module, the compilers and MPI libraries among itself and what it loads, lowest first.
    below: dict[str, list[str]] = {}
    for module, each in resolved.items():
        if not (recipe := each.recipe):
            continue
        toolchain = resolved.get(str(recipe.toolchain)) if recipe.toolchain != SYSTEM else None
        openers = below.get(toolchain.module, []) if toolchain else []
        home = placed[openers[-1]].opens if openers else "Core"
        loads = [
            _short(placed, other)
            for other in _loaded(each, toolchain)
            if other not in openers and not resolved[other].host
        ]
        placed[module] = Placement(f"{home}/{_name(recipe)}", tuple(loads), _opens(recipe, home))
        inherited = [opener for other in each.dependencies for opener in below.get(other, [])]
        below[module] = list(dict.fromkeys(inherited))
        if placed[module].opens:
            below[module].append(module)
    return placed


def _loaded(resolved: Resolved, toolchain: Resolved | None) -> Iterator[str]:
    """The modules that a module loads. A toolchain of several parts is replaced by those parts."""
    for module in resolved.dependencies:
        if not (toolchain and module == toolchain.module):
            yield module
        elif package_of(module) not in COMPILER_TOOLCHAINS:
            yield from toolchain.dependencies


def _name(recipe: Recipe) -> str:
    return f"{recipe.name}/{_version(recipe)}"


def _version(recipe: Recipe) -> str:
    return f"{recipe['versionprefix']}{recipe.version}{recipe.versionsuffix}"


def _short(placed: Mapping[str, Placement], module: str) -> str:
    return "/".join(placed[module].path.split("/")[-2:]) if module in placed else module


def _opens(recipe: Recipe, home: str) -> str:
    """The directory that a compiler's or an MPI library's module adds to MODULEPATH. Empty for other modules."""
    if recipe.name in COMPILER_TOOLCHAINS:
        return f"Compiler/{TOOLCHAINS[recipe.name].module_directory or recipe.name}/{_version(recipe)}"
    if recipe["moduleclass"] == "mpi" and home.startswith("Compiler/"):
        return f"MPI/{home.removeprefix('Compiler/')}/{_name(recipe)}"
    return ""
