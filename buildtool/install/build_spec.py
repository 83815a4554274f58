"""Read from the plan, the settings and the store all that the pipeline needs, into a `BuildSpec`."""

import re
import shutil
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from buildtool.base.errors import ExternalError, UsageError
from buildtool.base.files import draft_of
from buildtool.base.traversal import closure
from buildtool.build.api import Dependency, EasyBlock
from buildtool.hooks.loading import load_hooks
from buildtool.install.dependencies import Loaded, load_order
from buildtool.install.job import Job
from buildtool.install.staged import installs_below
from buildtool.node.host import HostPackage, find_on_host
from buildtool.node.resources import read_declared
from buildtool.pipeline.build_spec import BuildSpec, Dependencies, Inputs, Site, UnitSpec
from buildtool.plan.checks.node_checks import asked_capabilities
from buildtool.plan.decision import Extend
from buildtool.plan.site_templates import site_templates
from buildtool.process.kept_variables import kept_variables
from buildtool.recipes.extensions import Part, parts_of, unknown_options
from buildtool.recipes.names import package_of, variable_name
from buildtool.recipes.recipe import Recipe
from buildtool.sources.fetch import Fetched
from buildtool.store.environment import loaded

_NODE_VARIABLES = ("SLURM_CPUS_", "SLURM_MEM_", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")
"""How the names of the variables begin that `node/` reads."""


class Foundation(NamedTuple):
    """What a build stands on. The receipt takes it from here, not from the pipeline."""

    to_run: Dependencies
    to_build: Dependencies
    host: tuple[HostPackage, ...]
    """What the package itself needs from the host to run."""
    build_host: tuple[HostPackage, ...]
    builds: dict[str, str]
    """The id of each build that it loads, or reaches through their links."""


def foundation_of(job: Job) -> Foundation:
    package, installs = job.package, installs_below(job)
    to_run = load_order(job.modules(package.dependencies), installs, job.plan.packages)
    to_build = load_order(job.modules(_in_order_of_loading(job)), installs, job.plan.packages)
    host, build_host = _host_to_run(job, to_build), _planned_host(job, package.builddependencies)
    hosts_to_run, hosts_to_build = _hosts(to_run, host), _hosts(to_build, (*host, *build_host))
    names_to_run = {*map(package_of, to_run), *(each.name for each in hosts_to_run)}
    reached = closure(to_build, installs.runs_with)
    return Foundation(
        _dependencies(job, to_run, hosts_to_run, names_to_run),
        _dependencies(job, to_build, hosts_to_build, names_to_run),
        host,
        build_host,
        {module: install.build_id for module in reached if (install := installs.find(module))},
    )


def spec_for_checking(job: Job, work: Path, to_run: Dependencies) -> BuildSpec:
    package, settings, recipe = job.package, job.settings, job.recipe
    site = Site(
        kept_variables=kept_variables(settings),
        host_path=settings.host_path,
        node_variables={name: value for name, value in settings.environ.items() if name.startswith(_NODE_VARIABLES)},
        optarch=settings.optarch,
        rpath_below=job.layout.software if settings.rpath else None,
        resources=read_declared(settings.resources),
        templates=site_templates(recipe, settings, package.capabilities),
        hooks=load_hooks(settings.hooks),
        device_code_must_fit=settings.cuda_sanity_check_error_on_failed_checks,
    )
    wanted = {part.position for part in package.parts if part.parameter == "exts_list"}
    return BuildSpec(
        module=job.module,
        package=UnitSpec("package", recipe, _easyblock(job, recipe)),
        parts=tuple(_part(job, part, wanted) for part in parts_of(recipe)[1:]),
        prefix=job.prefix,
        work=work,
        site=site,
        to_run=to_run,
        capabilities=package.capabilities,
        checked_capabilities=asked_capabilities(package, settings),
        thorough=package.reported,
        keep_going=job.run.keep_going,
    )


def spec_for_testing(job: Job, work: Path) -> BuildSpec:
    """What is installed needs no more than its receipt tells, so build dependencies may be gone."""
    modules = load_order([job.module], installs_below(job), job.plan.packages)
    hosts = _hosts(modules, ())
    to_run = _dependencies(job, modules, hosts, {*map(package_of, modules), *(each.name for each in hosts)})
    return spec_for_checking(job, work, to_run).replace(thorough=True)


def spec_for_building(job: Job, work: Path, foundation: Foundation, sources: Sequence[Fetched]) -> BuildSpec:
    toolchain = job.plan.packages.get(str(job.recipe.toolchain))
    named = [module for module in _in_order_of_loading(job) if module != str(job.recipe.toolchain)]
    searched = reversed([*named, *(toolchain.dependencies if toolchain else ())])
    own = {file.filename for file in parts_of(job.recipe)[0].files}
    digests = {source.filename: source.sha256 for source in sources if source.filename in own}
    of_every_step = job.fingerprint.replace(parameters={}, sources=digests).key
    return spec_for_checking(job, work, foundation.to_run).replace(
        to_build=foundation.to_build,
        searched=tuple(map(package_of, searched)),
        files={source.filename: source.path for source in sources},
        ccache=_link_ccache(job, foundation.to_build) if job.settings.use_ccache else None,
        inputs=Inputs(job.fingerprint.parameters, of_every_step, foundation.builds),
    )


def _part(job: Job, part: Part, wanted_extensions: Collection[int]) -> UnitSpec:
    recipe, install = job.run.registry.recipe_of(job.recipe, part), job.package.install
    is_extension = part.parameter == "exts_list"
    return UnitSpec(
        kind="extension" if is_extension else "component",
        recipe=recipe,
        easyblock=_easyblock(job, recipe),
        position=part.position,
        wanted=bool(part.version) and (not is_extension or part.position in wanted_extensions),
        may_be_present=isinstance(job.package.decision, Extend) and bool(install and not install.receipt),
        unknown_options=tuple(unknown_options(part, recipe)),
    )


def _easyblock(job: Job, recipe: Recipe) -> type[EasyBlock]:
    """A part without a version is only checked for, and can do without an easyblock."""
    if easyblock := job.run.registry.find(recipe.easyblock):
        return easyblock
    if recipe.version:
        raise UsageError(job.run.registry.explain_lack(recipe))
    return EasyBlock


def _in_order_of_loading(job: Job) -> tuple[str, ...]:
    """The toolchain, the build dependencies, then the others. What is loaded later is found first."""
    package, toolchain = job.package, str(job.recipe.toolchain)
    first = [each for each in package.dependencies if each == toolchain]
    return tuple(dict.fromkeys((*first, *package.builddependencies, *package.dependencies)))


def _planned_host(job: Job, needs: Iterable[str]) -> tuple[HostPackage, ...]:
    return tuple(host for module in needs if (host := job.plan.packages[module].host))


def _host_to_run(job: Job, to_build: Mapping[str, Loaded]) -> tuple[HostPackage, ...]:
    """The host packages needed at run time: the plan's, and those that the easyblocks need and no dependency brings."""
    found = {each.name: each for each in _planned_host(job, job.package.dependencies)}
    hosts = _hosts(to_build, _planned_host(job, job.package.needs))
    there = {*map(package_of, to_build), *(each.name for each in hosts)}
    for name in job.run.registry.from_host(job.recipe):
        if name not in there:
            if not (host := find_on_host(name, job.settings.environ, job.settings.host_path)):
                raise ExternalError(f"it takes {name} from the host, which has none on PATH")
            found[name] = host
    return tuple(found.values())


def _hosts(modules: Mapping[str, Loaded], own: Iterable[HostPackage]) -> tuple[HostPackage, ...]:
    """What the modules took from the host, and `own`. A module of the same name wins."""
    inherited = (host for each in modules.values() for host in each.host)
    hosts, names = {each.name: each for each in (*inherited, *own)}, set(map(package_of, modules))
    return tuple(each for each in hosts.values() if each.name not in names)


def _dependencies(
    job: Job, modules: Mapping[str, Loaded], hosts: tuple[HostPackage, ...], names_to_run: Collection[str]
) -> Dependencies:
    listed = {each.name for each in (*job.recipe.dependencies, *job.recipe.builddependencies)}
    others = {module: each.environment for module, each in modules.items() if module != job.module}
    variables = {name: value for each in others.values() for name, value in each.variables.items()}
    found = {each.name: (each.version, Path(each.root), True) for each in hosts}
    for module in others:  # An alias sets no variables, and gets those of the module that it stands for.
        name, _, version = module.partition("/")
        root = variables.get(f"EBROOT{variable_name(name)}") or job.layout.prefix(module)
        found[name] = (variables.get(f"EBVERSION{variable_name(name)}", version), Path(root), False)
    described = tuple(
        Dependency(name, version, root, is_from_host, is_direct=name in listed, is_build_only=name not in names_to_run)
        for name, (version, root, is_from_host) in found.items()
    )
    return Dependencies(tuple(each.environment for each in modules.values()), hosts, described)


def _link_ccache(job: Job, to_build: Dependencies) -> Path:
    """Give ccache's directory. The links outlast the build, since some packages remember their compiler's full path."""
    settings = job.settings
    path = loaded(to_build.environments, {"PATH": settings.host_path}).get("PATH", settings.host_path)
    if not (ccache := shutil.which("ccache", path=path)):
        raise ExternalError("use-ccache is set, and there is no ccache on PATH")
    home = Path(settings.use_ccache) if isinstance(settings.use_ccache, str) else settings.prefix / "ccache"
    if job.pull_request:  # What it puts in a cache must not reach another's builds.
        home = home / "pull-requests" / re.sub(r"\W", "-", job.pull_request)
    for name in ("gcc", "g++", "cc", "c++"):
        with draft_of(home / "bin" / name) as draft:
            draft.symlink_to(ccache)
    return home
