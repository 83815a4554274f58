"""All the checks of an install, in their order: the package's, its binaries', its parts', and the trials."""

from buildtool.pipeline.build_spec import BuildSpec, UnitSpec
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
    checked = {part.recipe.easyblock: part for part in spec.parts if _is_checked(spec, part)}
    users = (*((part.easyblock(), part.recipe) for part in checked.values()), (pipeline.block, spec.recipe))
    for block, recipe in {type(block).check: (block, recipe) for block, recipe in users}.values():
        block.check(check if recipe is spec.recipe else check.beside(recipe))
    check.cwd = spec.work / "check"
    for trial in check["trials"]:
        check.trial(**trial)


def _check_components(pipeline: Pipeline, check: CurrentBuild) -> None:
    for part in pipeline.spec.parts:
        if part.kind == "component" and _is_checked(pipeline.spec, part):
            with pipeline.within(part.kind, part.recipe):
                sanity.check_package(check.beside(part.recipe), part.easyblock())


def _is_checked(spec: BuildSpec, part: UnitSpec) -> bool:
    """Whether its easyblock's checks run. Those of a component do only on request."""
    values = spec.recipe.values
    is_chosen = values.get("sanity_check_all_components") or part.recipe.name in values.get(
        "sanity_check_components", ()
    )
    return bool(part.recipe.version and (part.kind == "extension" or is_chosen))
