"""What the names on a command line mean: which recipes, or which installs."""

import os
from collections.abc import Iterable
from pathlib import Path

from buildtool.base.errors import UsageError, did_you_mean, nearest
from buildtool.cli.command_table import COMMANDS
from buildtool.cli.context import Context
from buildtool.cli.output import say_unmasked
from buildtool.recipes.names import Candidate, best_match
from buildtool.recipes.recipe import Recipe
from buildtool.store.installs import candidates, list_installs, modules_meant_by


def queries_of(context: Context) -> list[str]:
    """The recipes that the command line names, or those of the pull request that it names."""
    if context.options.keys() & {"from-pr", "include-easyblocks-from-pr"}:
        from buildtool.cli.forge.pulling import recipes_from_pr

        return recipes_from_pr(context)
    return context.arguments


def locate(context: Context, query: str) -> Path:
    try:
        path = context.catalog.locate(query)
    except UsageError:
        if query == context.options.get("implied-install") and (command := nearest(query, COMMANDS, cutoff=0.75)):
            raise UsageError(f"'{query}' is neither a command nor a recipe; did you mean 'bt {command[0]}'?") from None
        raise
    if path != Path(query) and not (context.places and path.name == query):
        say_unmasked(f"{query}: using {path}")
    return path


def named_recipes(context: Context) -> list[Recipe]:
    """Those that the arguments name. Every one that is wrong is reported, not just the first."""
    recipes, errors = [], []
    for query in queries_of(context):
        try:
            recipes.append(as_tried(context, context.catalog.read(locate(context, query))))
        except UsageError as error:
            errors.append(f"{context.places[query]}: {error}" if query in context.places else str(error))
    if errors:
        raise UsageError("\n".join(errors))
    return recipes


def as_tried(context: Context, recipe: Recipe) -> Recipe:
    changes: dict[str, object] = {}
    if version := context.options.get("try-software-version"):
        changes["version"] = version
    if version := context.options.get("try-toolchain-version"):
        changes["toolchain"] = {"name": recipe.toolchain.name, "version": version}
    if toolchain := context.options.get("try-toolchain"):
        if toolchain.count(",") != 1 and toolchain != "system":
            raise UsageError("--try-toolchain takes NAME,VERSION, as in GCC,13.2.0")
        changes["toolchain"] = {"name": toolchain.split(",")[0], "version": toolchain.split(",")[-1]}
    if not changes:
        return recipe
    from buildtool.recipes.authoring.overrides import tried

    return tried(context.catalog, recipe, changes)


def choose(context: Context, query: str, known: Iterable[Candidate], lack: str, advice: str = "") -> str:
    """The module among the known ones that a name, or the path of a recipe, means."""
    known, wanted = list(known), as_name(context, query)
    if match := best_match(wanted, known):
        return match.module
    names = [each.module if "/" in wanted else each.module.partition("/")[0] for each in known]
    hint = did_you_mean(wanted, names, otherwise=advice or f"install it with: bt install {query}")
    raise UsageError(f"{wanted} {lack}; {hint}")


def named_installs(context: Context) -> list[str]:
    """The installs that the arguments mean; without arguments, all."""

    def chosen(query: str) -> str:
        if match := best_match(wanted := as_name(context, query), candidates(context.layout, wanted)):
            return match.module
        others = (Candidate.guessed(each.module) for each in list_installs(context.layout))
        return choose(context, query, others, f"is not installed in {context.layout.root}")

    return list(dict.fromkeys(map(chosen, context.arguments))) or [
        each.module for each in list_installs(context.layout)
    ]


def exactly_named(context: Context, query: str) -> str:
    """An install to change. A name does not mean the nearest or the newest, as it is where nothing is lost."""
    layout, wanted = context.layout, as_name(context, query)
    installed = [each.module for each in list_installs(layout, modules_meant_by(layout.software, wanted))]
    word = wanted.lower().removesuffix(".eb").replace("/", "-")
    fitting = [each for each in installed if word in (each.lower().replace("/", "-"), each.lower().partition("/")[0])]
    if not fitting:
        hint = did_you_mean(wanted, (each.module for each in list_installs(layout)), otherwise="see 'bt list'")
        raise UsageError(f"{wanted} is not installed in {layout.root}; {hint}")
    if len(fitting) > 1 and wanted not in fitting:
        raise UsageError(f"'{query}' may mean {' or '.join(fitting)}; name one")
    return wanted if wanted in fitting else fitting[0]


def as_name(context: Context, query: str) -> str:
    """The path of a recipe stands for its module."""
    return context.catalog.read(Path(query)).module if query.endswith(".eb") and os.path.isfile(query) else query
