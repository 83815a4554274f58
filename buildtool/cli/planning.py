"""The part of `install`, `plan`, `fetch` and `test` that comes before anything is done."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from buildtool.base.errors import UsageError
from buildtool.base.wording import counted
from buildtool.cli.context import Context
from buildtool.cli.lookup import named_recipes
from buildtool.cli.output import say
from buildtool.plan.decide import Request
from buildtool.plan.graph import InstallGraph
from buildtool.plan.plan import Plan, in_words
from buildtool.plan.planner import Planner
from buildtool.plan.problem import Problem
from buildtool.recipes.recipe import Recipe
from buildtool.recipes.search_path import collections_of
from buildtool.store.installs import mark_dependency


def make_plan(
    context: Context, recipes: Sequence[Recipe], known: Sequence[Recipe] = (), *, report: bool = False
) -> Plan:
    context.configuration.check_for_building()
    options = context.options
    if len(options.keys() & {"module-only", "skip", "resume"}) + report > 1:
        raise UsageError("--module-only, --skip, --resume and a report, which needs a whole build, exclude each other")
    if "rebuild-dependents" in options and (other := options.keys() & {"module-only", "skip", "only-deps"}):
        raise UsageError(f"--rebuild-dependents follows a whole rebuild of what is named, so not --{other.pop()}")
    request = Request(
        recipes,
        known,
        rebuild="rebuild" in options,
        rebuild_outdated="rebuild-outdated" in options,
        rebuild_dependents="rebuild-dependents" in options,
        keep_outdated=bool(context.places),
        report=report,
        can_resume=lambda module: "resume" in options and _has_failed_build(context, module),
        only_deps="only-deps" in options,
        extent="module" if "module-only" in options else "extensions" if "skip" in options else "whole",
    )
    return Planner(context.settings, context.catalog, context.registry, request).plan()


def _has_failed_build(context: Context, module: str) -> bool:
    from buildtool.pipeline.build_directory import build_directory, read_progress

    return bool(read_progress(build_directory(context.settings, context.layout, module)))


def keep_named(plan: Plan) -> None:
    """What is asked for by name is no longer only a dependency, also where it is there already."""
    for package in plan.packages.values():
        if package.named and package.install and not package.throwaway:
            mark_dependency(plan.layout, package.module, False)


class Stage(NamedTuple):
    """Recipes that have the same options. Only an easystack has more than one such group."""

    context: Context
    recipes: list[Recipe]
    known: list[Recipe]

    def plan(self, *, report: bool = False) -> Plan:
        return make_plan(self.context, self.recipes, self.known, report=report)


def _easystack_named(name: str, context: Context) -> Path:
    places = [Path(name), *(each / name for each in collections_of(context.settings.robot_paths))]
    return next(filter(Path.is_file, places), places[0])


def stages_of(context: Context) -> list[Stage]:
    files = [each for each in context.arguments if each.lower().endswith((".yml", ".yaml"))]
    names = [each for each in context.arguments if each not in files]
    files += [context.options["easystack"]] if "easystack" in context.options else []
    contexts = [context] if names or not files else []
    context.arguments = names
    for file in files:
        from buildtool.cli.easystack import read_easystack

        for invocation, places in read_easystack(_easystack_named(file, context), context.invocation):
            contexts.append(own := Context(invocation, context.settings.environ))
            own.places, own.scratch_home = places, context.scratch_home
            context.cleanup.enter_context(own.cleanup)
    stages: list[Stage] = []
    errors = []
    for each in contexts:
        try:
            stages.append(Stage(each, named_recipes(each), [recipe for stage in stages for recipe in stage.recipes]))
        except UsageError as error:
            errors.append(str(error))
    if errors:
        raise UsageError("\n".join(errors))
    return stages


def refuse(problems: Sequence[Problem], consequence: str) -> None:
    if problems:
        messages = list(dict.fromkeys(problem.message for problem in problems))
        raise UsageError("\n".join([*messages, f"{counted(len(messages), 'problem')} in the plan; {consequence}."]))


def mention_outdated(plan: Plan) -> None:
    for package in plan.packages.values():
        outdated = f"{package.module} is outdated ({in_words(package.changes)})"
        if package.changes and package.action == "build":
            say(f"{outdated}, and is built again")
        elif package.changes:
            say(f"{outdated}; --rebuild-outdated builds it again")


def mention_left_behind(plan: Plan, built: Collection[str]) -> None:
    """After a run: the installs that stand on a build that it has replaced."""
    if not (replaced := [module for module in built if plan.packages[module].replaces]):
        return
    from buildtool.plan.outdated import changes_below
    from buildtool.store.ownership import some_of

    installs = InstallGraph(plan.layout)
    dependents = [installs.all[module] for module in installs.dependents_of(replaced)]
    if outdated := [each.module for each in dependents if any(changes_below(each, installs))]:
        command = f"bt install --rebuild-dependents {' '.join(replaced)}"
        say(f"Built on what was replaced, and now outdated: {some_of(outdated)}. Build them again with: {command}")
    if foreign := [each.module for each in dependents if not each.receipt]:
        say(f"Built on what was replaced, with no receipt by which bt could keep track of them: {some_of(foreign)}")
