"""The problems that a recipe's easyblocks find, and the tools and licences that they need."""

import functools
import re
from collections.abc import Callable, Iterator

from buildtool.base.errors import Error
from buildtool.build.registry import Registry, merged
from buildtool.node.system import on_path
from buildtool.plan.checks.recipe_checks import parameter_problems, template_problems
from buildtool.plan.problem import Problem
from buildtool.recipes.extensions import parts_of
from buildtool.recipes.recipe import Recipe, derived
from buildtool.settings.values import Settings


class EasyblockChecks:
    def __init__(self, settings: Settings, registry: Registry) -> None:
        self._registry = registry
        self._always_needed = {"ccache": "ccache"} if settings.use_ccache else {}
        self._accepted = settings.accept_eula_for
        self._on_host = functools.cache(lambda tool: on_path(tool, settings.host_path))
        self._asked_of_easyblocks = derived(self._ask_easyblocks)
        self._eula_of = derived(self._find_eula)

    def problems(self, recipe: Recipe, is_loaded: Callable[[str], bool]) -> Iterator[Problem]:
        """The problems of a recipe and its parts. `is_loaded` tells whether its build has a package, by name."""
        problems, tools = self._asked_of_easyblocks(recipe)
        yield from problems
        eula = self._eula_of(recipe)
        if eula and not (recipe["accept_eula"] or any(re.fullmatch(each, recipe.name) for each in self._accepted)):
            message = f"{recipe.name} has licence terms that you must accept first: {eula}"
            yield Problem("eula", recipe.diagnostic("name", message, f"if you do, add --accept-eula-for={recipe.name}"))
        for tool, package in sorted((tools | self._always_needed).items()):
            if not (self._on_host(tool) or is_loaded(package)):
                message, hint = (
                    f"the build needs {tool}, which is not on PATH",
                    "have it installed, or add it to 'builddependencies'",
                )
                yield Problem("tool", recipe.diagnostic("easyblock", message, hint))

    def _find_eula(self, recipe: Recipe) -> str:
        block = self._registry.find(recipe.easyblock)
        return block.eula if block else ""

    def _ask_easyblocks(self, recipe: Recipe) -> tuple[list[Problem], dict[str, str]]:
        """The problems, and each tool with the package that may bring it."""
        if not self._registry.find(recipe.easyblock):
            return [self._lack(recipe)], {}
        parts: list[Recipe] = []
        problems: list[Problem] = []
        for part in parts_of(recipe)[1:]:
            if part.version:
                parts.append(as_recipe := self._registry.recipe_of(recipe, part))
                problems += (*parameter_problems(as_recipe), *template_problems(as_recipe, only=part.values))
        tools = {}
        if any(not patch.copy for each in (recipe, *parts) for patch in each.patches):
            tools["patch"] = "patch"
        for each in (recipe, *parts):
            if block := self._registry.find(each.easyblock):
                try:
                    packages = merged(block, "tool_packages")
                    for tool in block().tools(each):
                        tools[tool] = packages.get(tool) or tools.get(tool, tool)
                    problems += [
                        Problem("parameter", each.diagnostic(parameter, message, near="".join(near)))
                        for parameter, message, *near in block().problems(each)
                    ]
                except Error:
                    raise
                except Exception as error:
                    from buildtool.build.site_errors import easyblock_failure

                    raise easyblock_failure(block, recipe.module, error) from None
        own = {each.name.lower() for each in (recipe, *parts)}  # It has installed these before its parts need them.
        tools = {tool: package for tool, package in tools.items() if not (parts and package.lower() in own)}
        lacking = {each.easyblock: each for each in reversed(parts) if not self._registry.find(each.easyblock)}
        return [*map(self._lack, lacking.values()), *problems], tools

    def _lack(self, recipe: Recipe) -> Problem:
        return Problem("easyblock", self._registry.explain_lack(recipe))
