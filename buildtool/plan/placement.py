"""Hierarchical module names: Core, Compiler/GCC/12.3.0 and MPI/GCC/12.3.0/OpenMPI/4.1.5, as EasyBuild lays them out."""

from collections.abc import Iterator, Mapping

from buildtool.plan.resolve import Resolved
from buildtool.recipes.dependencies import SYSTEM
from buildtool.recipes.recipe import Recipe
from buildtool.store.layout import Placement
from buildtool.toolchains.hierarchy import COMPILERS


def placements(resolved: Mapping[str, Resolved]) -> dict[str, Placement]:
    """`resolved` lists dependencies first."""
    placed: dict[str, Placement] = {}
    below: dict[str, list[str]] = {}
    """For each module, those that open a directory among itself and what it loads, lowest first."""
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
        below[module] = list(dict.fromkeys([*inherited, *[module] * bool(placed[module].opens)]))
    return placed


def _loaded(resolved: Resolved, toolchain: Resolved | None) -> Iterator[str]:
    """A toolchain of several parts is not loaded itself, but for its libraries."""
    for module in resolved.dependencies:
        if not (toolchain and module == toolchain.module):
            yield module
        elif module.partition("/")[0] not in COMPILERS:
            yield from toolchain.dependencies


def _name(recipe: Recipe) -> str:
    return f"{recipe.name}/{recipe['versionprefix']}{recipe.version}{recipe.versionsuffix}"


def _short(placed: Mapping[str, Placement], module: str) -> str:
    return "/".join(placed[module].path.split("/")[-2:]) if module in placed else module


def _opens(recipe: Recipe, home: str) -> str:
    if recipe.name in COMPILERS:
        return f"Compiler/{_name(recipe)}".replace("/intel-compilers/", "/intel/")
    if recipe["moduleclass"] == "mpi" and home.startswith("Compiler/"):
        return f"MPI/{home.removeprefix('Compiler/')}/{_name(recipe)}"
    return ""
