"""All the checks of an install, in their order: the package's, its binaries', its parts', and the trials."""

from buildtool.pipeline.checks import sanity
from buildtool.pipeline.checks.binaries import check_binaries
from buildtool.pipeline.checks.extensions import check_extensions
from buildtool.pipeline.current_build import CurrentBuild
from buildtool.pipeline.pipeline import Pipeline
from buildtool.store.environment import Environment


def check_install(pipeline: Pipeline, own: Environment, built: CurrentBuild | None = None) -> None:
    """Commands run in an empty directory, with `own` loaded. Their templates name the directories of `built`."""
    spec = pipeline.spec
    check = pipeline.start_checking(spec.work / "check", pipeline.environment.for_checking(own))
    check.thorough = spec.thorough
    if built:
        check.build_dir, check.source_dir = built.build_dir, built.source_dir
    sanity.check_package(check, pipeline.block)
    # An install that is only tested may have been built with other settings.
    with_rpath = bool(built and spec.site.rpath_below and check.toolchain.rpath)
    check_binaries(check, prebuilt=pipeline.block.prebuilt, with_rpath=with_rpath)
    _check_components(pipeline, check)
    check_extensions(pipeline, check)
    # Easyblocks that inherit one `check` run it once.
    users = (*pipeline.blocks_of_parts, (pipeline.block, spec.recipe))
    for block, recipe in {type(block).check: (block, recipe) for block, recipe in users}.values():
        block.check(check if recipe is spec.recipe else check.beside(recipe))
    check.cwd = spec.work / "check"
    for trial in check["trials"]:
        check.trial(**trial)


def _check_components(pipeline: Pipeline, check: CurrentBuild) -> None:
    values = pipeline.spec.recipe.values
    chosen = values.get("sanity_check_components", ())
    for part in pipeline.spec.parts:
        recipe = part.recipe
        is_chosen = values.get("sanity_check_all_components") or recipe.name in chosen
        if part.kind == "component" and recipe.version and is_chosen:
            with pipeline.within(part.kind, recipe):
                sanity.check_package(check.beside(recipe), part.easyblock())
