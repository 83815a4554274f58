"""Whether a build fits this node, and which GPUs it is for."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from buildtool.node.host import find_on_host
from buildtool.plan.plan import Package
from buildtool.plan.problem import Problem
from buildtool.plan.site_templates import declared_capabilities
from buildtool.recipes.dependencies import SYSTEM
from buildtool.recipes.recipe import Recipe, derived
from buildtool.recipes.templates import CUDA_TEMPLATES, used_templates
from buildtool.settings.values import Settings
from buildtool.toolchains.table import GCC

if TYPE_CHECKING:
    from buildtool.node.description import Node


class NodeChecks:
    """Checks builds against this node. Probing the node is slow, so it is done only when a recipe calls for it."""

    def __init__(self, settings: Settings, compiles: Callable[[Recipe], bool]) -> None:
        self._settings, self._compiles = settings, compiles

    @cached_property
    def _node(self) -> "Node":
        from buildtool.node.description import describe_node

        return describe_node(self._settings.environ)

    @cached_property
    def _detected(self) -> tuple[str, ...]:
        from buildtool.node.gpus import find_gpus

        return find_gpus(self._settings.environ).capabilities

    @cached_property
    def _host_gcc(self) -> str:
        gcc = find_on_host("GCC", self._settings.environ, self._settings.host_path)
        return gcc.version if gcc else "0"

    def fitted(self, package: Package, packages: Mapping[str, Package]) -> Package:
        """The package with its compute capabilities filled in, and with the problems of building it on this node."""
        recipe = package.recipe
        assert recipe
        cuda = next((packages[each] for each in package.needs if each.startswith("CUDA/")), None)
        declared = tuple(declared_capabilities(recipe, self._settings))
        if not (cuda or recipe["needs"] or recipe.name == "CUDA" or _cuda_templates(recipe)):
            return package.replace(capabilities=declared) if declared and _takes_capabilities(recipe) else package
        capabilities = declared or self._detected
        problems = [*self._needs(recipe)]
        if (used := _cuda_templates(recipe)) and not capabilities:
            message = f"%({used[1]})s needs compute capabilities, and this node has no NVIDIA GPU to take them from"
            hint = "set --cuda-compute-capabilities"
            problems.append(Problem("needs", recipe.diagnostic(used[0], message, hint, near=f"%({used[1]})s")))
        if cuda and not recipe.is_alias:
            problems += self._cuda_problems(recipe, cuda, capabilities, packages)
        return package.replace(capabilities=capabilities, problems=(*package.problems, *problems))

    def _needs(self, recipe: Recipe) -> Iterator[Problem]:
        if recipe["needs"]:
            from buildtool.plan.checks.node_needs import unmet

            for key, message in unmet(recipe["needs"], self._node):
                yield Problem("needs", recipe.diagnostic("needs", message, near=key))

    def _cuda_problems(
        self, recipe: Recipe, cuda: Package, capabilities: tuple[str, ...], packages: Mapping[str, Package]
    ) -> Iterator[Problem]:
        from buildtool.toolchains.cuda import capability_problems, compiler_problem

        provider = cuda.host or cuda.recipe
        if not (provider and (version := provider.version)):
            return
        hint = "choose another CUDA, or set --cuda-compute-capabilities"
        found = [(message, hint) for message in capability_problems(version, capabilities)]
        on_host = recipe.toolchain == SYSTEM or any(
            each.host and each.host.name in GCC.packages for each in packages.values()
        )
        if on_host and self._compiles(recipe) and (message := compiler_problem(version, self._host_gcc)):
            found.append((message, "choose a newer CUDA, or put an older gcc on PATH"))
        parameter = "dependencies" if "dependencies" in recipe.values else "builddependencies"
        yield from (Problem("cuda", recipe.diagnostic(parameter, *each, near="CUDA")) for each in found)


def is_built_for_gpus(recipe: Recipe, needs: Iterable[str]) -> bool:
    return any(each.startswith("CUDA/") for each in needs) or _names_cuda(recipe) or bool(_cuda_templates(recipe))


def asked_capabilities(package: Package, settings: Settings) -> tuple[str, ...]:
    """The compute capabilities that its device code must cover. Detected ones count only if the recipe uses them."""
    recipe = package.recipe
    return (
        package.capabilities if recipe and (declared_capabilities(recipe, settings) or _cuda_templates(recipe)) else ()
    )


@derived
def _takes_capabilities(recipe: Recipe) -> bool:
    return bool((flag := recipe.declarations.for_gpus_with) and recipe[flag]) or _names_cuda(recipe)


def _names_cuda(recipe: Recipe) -> bool:
    """A recipe that gets CUDA only through a dependency says so in its module's name."""
    return "-CUDA-" in recipe.module


@derived
def _cuda_templates(recipe: Recipe) -> tuple[str, str] | None:
    """The first parameter that uses a CUDA template, and that template."""
    if "%(cuda_" not in repr(recipe.values):  # This is far quicker than a walk through a bundle's extensions.
        return None
    uses = ((name, each) for name, value in recipe.values.items() for each in used_templates(value))
    return next((use for use in uses if use[1] in CUDA_TEMPLATES), None)
