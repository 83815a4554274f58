import json
import os
from typing import Any

from buildtool.base.errors import UsageError
from buildtool.cli.arguments import Invocation
from buildtool.cli.output import say
from buildtool.cli.parallel import in_order
from buildtool.cli.requests import install_request
from buildtool.operations.stages import as_tried, locate, with_pull_request
from buildtool.operations.workspace import Workspace
from buildtool.plan.resolve import Resolver
from buildtool.plan.site_templates import site_templates
from buildtool.recipes.extensions import extensions_of
from buildtool.recipes.recipe import Recipe
from buildtool.settings.values import Settings


def run(asked: Invocation, workspace: Workspace) -> int:
    workspace, request = with_pull_request(workspace, install_request(asked), asked.terminal)
    resolver = Resolver(workspace.catalog, lambda module: workspace.layout.prefix(module).is_dir())

    def shown(query: str) -> tuple[str, bool]:
        try:
            recipe = as_tried(
                workspace, request, workspace.catalog.read(locate(workspace, query, asked.terminal), keep=False)
            )
            return json.dumps(_as_json(recipe, resolver, workspace.settings)) if asked.json else _as_text(recipe), True
        except UsageError as error:
            failure = {"file": os.path.basename(query), "error": str(error)}
            return json.dumps(failure) if asked.json else str(error), False

    status = 0
    for text, is_read in in_order(shown, request.recipes, workspace.settings.parallel):
        if is_read or asked.json:
            print(text)
        else:
            say(text)
        if not is_read:
            status = UsageError.status
    return status


def _as_text(recipe: Recipe) -> str:
    from pprint import pformat

    def assignment(name: str) -> str:
        value = recipe[name]
        text = repr(value) if isinstance(value, str) else pformat(value, width=116 - len(name), sort_dicts=False)
        return f"{name} = " + text.replace("\n", "\n" + " " * (len(name) + 3))

    return "\n".join([f"# {recipe.module}, from {recipe.path}", *map(assignment, recipe.values)])


def _as_json(recipe: Recipe, resolver: Resolver, settings: Settings) -> dict[str, Any]:
    return {
        "file": recipe.path.name,
        "name": recipe.name,
        "version": recipe.version,
        "versionsuffix": recipe.versionsuffix,
        "toolchain": str(recipe.toolchain),
        "module": recipe.module,
        "easyblock": recipe.easyblock,
        "sources": [source.as_written for source in recipe.sources if not source.crate],
        "source_urls": recipe["source_urls"],
        "patches": [patch.source.as_written for patch in recipe.patches if not patch.after_install],
        "dependencies": [resolver.module_of(each, recipe) for each in recipe.dependencies],
        "builddependencies": [resolver.module_of(each, recipe) for each in recipe.builddependencies],
        "exts": ["/".join(filter(None, (part.name, part.version))) for part in extensions_of(recipe)],
        "configopts": recipe.get("configopts", site_templates(recipe, settings)),
        "moduleclass": recipe["moduleclass"],
    }
