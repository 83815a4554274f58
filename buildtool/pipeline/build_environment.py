"""The environment of a build: an allow-list of the user's variables, what its dependencies set, and its toolchain."""

import os
import shutil
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from buildtool.base.errors import ExternalError
from buildtool.base.files import draft_of
from buildtool.base.traversal import closure
from buildtool.node.host import HostPackage, find_on_host
from buildtool.pipeline.build_spec import BuildSpec
from buildtool.pipeline.dependencies import Loaded, load_order
from buildtool.pipeline.rpath import with_rpath
from buildtool.plan.graph import InstallGraph
from buildtool.plan.site_templates import site_templates
from buildtool.recipes.names import variable_name
from buildtool.recipes.templates import DEPENDENCY_PREFIXES, cuda_templates, dependency_templates
from buildtool.settings.values import Settings
from buildtool.store.environment import Environment, describe_environment, loaded
from buildtool.toolchains.build_toolchain import toolchain_variables
from buildtool.toolchains.cpu_target import cpu_target
from buildtool.toolchains.flags import cpu_flags
from buildtool.toolchains.table import BUILDABLE_TOOLCHAINS

_ALLOWED = ("USER", "LOGNAME", "TMPDIR", "TZ", "CUDA_DEVICE_ORDER", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")
_HOMES = {"cuda": ("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"), "java": ("JAVA_HOME",)}


def kept_variables(settings: Settings) -> dict[str, str]:
    return {name: settings.environ[name] for name in _ALLOWED if name in settings.environ} | settings.kept_env


class BuildEnvironment:
    def __init__(self, spec: BuildSpec, work: Path) -> None:
        self._spec, self._work = spec, work
        self._settings, self._recipe, self._package = spec.settings, spec.recipe, spec.package

    @cached_property
    def _to_run(self) -> dict[str, Loaded]:
        return self._load(self._package.dependencies)

    @cached_property
    def _to_build(self) -> dict[str, Loaded]:
        return self._load(self._package.needs)

    @cached_property
    def host(self) -> tuple[HostPackage, ...]:
        """What the package itself needs from the host to run."""
        found = {each.name: each for each in self._planned_host(self._package.dependencies)}
        there = {module.partition("/")[0] for module in self._to_build}
        there.update(host.name for each in self._to_build.values() for host in each.host)
        there.update(each.name for each in self._planned_host(self._package.needs))
        for name in self._spec.registry.from_host(self._recipe):
            if name not in there and name not in found:
                if not (host := find_on_host(name, self._settings.environ, self._settings.host_path)):
                    raise ExternalError(f"it takes {name} from the host, which has none on PATH")
                found[name] = host
        return tuple(found.values())

    @cached_property
    def stood_on(self) -> dict[str, str]:
        """The id of each build that this one has loaded, or reaches through their links."""
        installs = InstallGraph(self._spec.layout)
        modules = closure(self._to_build, installs.runs_with)
        return {module: install.build_id for module in modules if (install := installs.find(module))}

    @property
    def build_host(self) -> tuple[HostPackage, ...]:
        return self._planned_host(self._package.builddependencies)

    @property
    def host_python(self) -> str:
        hosts = self._hosts(self._to_build, (*self.host, *self.build_host))
        return next((each.program for each in hosts if each.name == "Python"), "")

    @property
    def cpu_target(self) -> str:
        return cpu_target(cpu_flags(self._recipe, self._settings.optarch))

    @cached_property
    def _with_dependencies(self) -> dict[str, str]:
        return self._compose(self._to_build, (*self.host, *self.build_host), "build")

    @cached_property
    def toolchain_variables(self) -> dict[str, str]:
        if (toolchain := self._recipe.toolchain).name not in BUILDABLE_TOOLCHAINS:
            return {"CC": "gcc", "CXX": "g++"}
        env, packages = self._with_dependencies, self._spec.packages
        parts = packages[str(toolchain)].dependencies if str(toolchain) in packages else ()
        direct = [module.partition("/")[0] for module in (*reversed(self._package.needs), *parts)]
        roots = dict.fromkeys(env.get(f"EBROOT{variable_name(name)}", "/usr") for name in direct)
        roots.pop("/usr", None)  # Naming the system's directories would put them before the other dependencies'.
        return toolchain_variables(toolchain.name, self._recipe["toolchainopts"], self._settings.optarch, env, roots)

    def for_building(self, so_far: Environment | None = None) -> dict[str, str]:
        """`so_far` is that of what earlier parts of the package have installed."""
        kept = {
            name: value for name, value in kept_variables(self._settings).items() if name in self.toolchain_variables
        }
        env = self._with_dependencies | self.toolchain_variables | kept
        if self._package.capabilities:
            env.setdefault("CUDAARCHS", cuda_templates(self._package.capabilities)["cuda_cc_cmake"])  # For CMake.
        env |= loaded([so_far] if so_far else [], env)
        if self._settings.use_ccache:
            env |= _through_ccache(self._settings, env["PATH"])
        if self._settings.rpath and self._recipe["toolchainopts"].get("rpath", True):
            layout = self._spec.layout
            env |= with_rpath(env, self._spec.prefix, layout.software, self._work / "rpath")
        return {name: value for name, value in env.items() if name not in self._recipe["unwanted_env_vars"]}

    def for_checking(self, own: Environment) -> dict[str, str]:
        """As a user would meet it: with its module loaded, and without build dependencies."""
        env = self._compose(self._to_run, self.host, "check")
        return env | loaded([own], env)

    def for_testing(self) -> dict[str, str]:
        """The same for what is installed, which needs no more than its receipt tells."""
        spec = self._spec
        return self._compose(load_order([spec.module], spec.layout, spec.packages), (), "check")

    def templates(self, env: dict[str, str]) -> dict[str, str]:
        versions = [(name, env.get(f"EBVERSION{name.upper()}", "")) for name in DEPENDENCY_PREFIXES]
        in_use = dependency_templates((name, version) for name, version in versions if version)
        return {
            **in_use,
            **site_templates(self._recipe, self._settings, self._package.capabilities),
            "python": "python",
        }

    def _load(self, needs: tuple[str, ...]) -> dict[str, Loaded]:
        spec = self._spec
        return load_order(spec.modules(needs), spec.layout, spec.packages)

    def _planned_host(self, needs: tuple[str, ...]) -> tuple[HostPackage, ...]:
        return tuple(host for module in needs if (host := self._spec.packages[module].host))

    def _hosts(self, modules: dict[str, Loaded], own: Iterable[HostPackage]) -> list[HostPackage]:
        hosts = {each.name: each for each in (*(host for each in modules.values() for host in each.host), *own)}
        names = {module.partition("/")[0] for module in modules}
        return [each for each in hosts.values() if each.name not in names]

    def without_kept(self, env: dict[str, str]) -> dict[str, str]:
        kept = kept_variables(self._settings)
        return {name: value for name, value in env.items() if name not in kept or name == "PATH"}

    def _compose(self, modules: dict[str, Loaded], own: Iterable[HostPackage], purpose: str) -> dict[str, str]:
        (home := self._work / "home").mkdir(exist_ok=True)
        env = {"HOME": str(home), "LC_ALL": "C", "LANG": "C", "SHELL": "/bin/bash", "TERM": "dumb"}
        env |= {"PYTHONNOUSERSITE": "1", **kept_variables(self._settings), "PATH": self._settings.host_path}
        for host in self._hosts(modules, own):
            _stand_in(host, env, self._work / f"host-{purpose}" / host.name)
        return env | loaded((each.environment for each in modules.values()), env)


def _through_ccache(settings: Settings, path: str) -> dict[str, str]:
    """The links outlast the build, since some packages remember their compiler by its full path."""
    if not (ccache := shutil.which("ccache", path=path)):
        raise ExternalError("use-ccache is set, and there is no ccache on PATH")
    home = Path(settings.use_ccache) if isinstance(settings.use_ccache, str) else settings.prefix / "ccache"
    for name in ("gcc", "g++", "cc", "c++"):
        with draft_of(home / "bin" / name) as draft:
            draft.symlink_to(ccache)
    # Every file of a build is newly unpacked, which ccache would take for a sign that it is still being written.
    sloppiness = "include_file_ctime,include_file_mtime"
    return {"PATH": f"{home}/bin:{path}", "CCACHE_DIR": str(home), "CCACHE_SLOPPINESS": sloppiness}


def _stand_in(host: HostPackage, env: dict[str, str], shim: Path) -> None:
    """Make a package of the host look as its module would."""
    name = host.name.lower()
    env |= {f"EBROOT{variable_name(host.name)}": host.root, f"EBVERSION{variable_name(host.name)}": host.version}
    env |= dict.fromkeys(_HOMES.get(name, ()), host.root)
    links = {
        "python": dict.fromkeys(("python", "python3"), host.program),  # Distributions have no `python`.
        # rustup's programs look for the compiler in a HOME, and a build has its own.
        "rust": {each: f"{host.root}/bin/{each}" for each in ("cargo", "rustc", "rustdoc")},
    }.get(name, {})
    if links and not shim.exists():
        (shim / "bin").mkdir(parents=True)
        for link, target in links.items():
            (shim / "bin" / link).symlink_to(target)
        if name == "python":  # In a virtual environment, Debian's Python installs where every other Python does.
            text = f"home = {os.path.dirname(host.program)}\ninclude-system-site-packages = true\n"
            (shim / "pyvenv.cfg").write_text(text)
    env["PATH"] = f"{shim}/bin:" * bool(links) + env["PATH"]
    if name == "cuda" and host.root != "/usr":
        env |= loaded([describe_environment(host.name, Path(host.root), None).replace(variables={})], env)
