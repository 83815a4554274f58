"""Check a package's extensions, side by side where the recipe has no commands of its own for them."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from buildtool.base.files import remove_tree
from buildtool.build.steps import Step
from buildtool.pipeline.build_spec import UnitSpec
from buildtool.pipeline.checks import sanity
from buildtool.pipeline.current_build import CurrentBuild
from buildtool.pipeline.extension_results import ExtensionResults
from buildtool.pipeline.pipeline import Pipeline
from buildtool.pipeline.side_by_side import Done, SideBySide, Work, timed


def check_extensions(pipeline: Pipeline, check: CurrentBuild) -> None:
    parts = [part for part in pipeline.spec.parts if part.kind == "extension"]
    results = ExtensionResults(pipeline, Step.SANITYCHECK.value, len(parts))
    logs = pipeline.spec.work / "check-logs"
    remove_tree(logs)
    counter = itertools.count(1)

    def check_one(part: UnitSpec) -> None:
        build = replace(check.beside(part.recipe, is_extension=True), channels=pipeline.channels)
        sanity.check_extension(build, part.easyblock())

    def conclude(part: UnitSpec, done: Done) -> None:
        if done.error:
            results.fail(part.recipe, done.error, done.seconds)
        results.show(next(counter), ())

    def check_at_once(group: Sequence[UnitSpec]) -> None:
        works = [Work(partial(check_one, part), logs / str(part.position)) for part in group]
        with SideBySide(pipeline) as processes:
            for part, work, done in zip(group, works, processes.in_order(works), strict=True):
                results.begin(part.recipe)
                conclude(part, results.take_over(done, work.log))

    # A recipe's commands share a directory, so each may count on those before it.
    for has_commands, group in itertools.groupby(parts, lambda part: bool(part.recipe["sanity_check_commands"])):
        if not has_commands:
            check_at_once(list(group))
            continue
        for part in group:
            results.begin(part.recipe)
            conclude(part, timed(partial(check_one, part)))
    results.raise_failures()
