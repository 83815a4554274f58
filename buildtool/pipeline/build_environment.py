"""The environment of a build: an allow-list of the user's variables, what its dependencies set, and its toolchain."""

import os
from functools import cached_property
from pathlib import Path

from buildtool.node.host import HostPackage
from buildtool.pipeline.build_spec import BuildSpec, Dependencies
from buildtool.pipeline.rpath import with_rpath
from buildtool.recipes.names import variable_name
from buildtool.recipes.templates import DEPENDENCY_PREFIXES, cuda_templates, dependency_templates
from buildtool.store.environment import Environment, describe_environment, loaded
from buildtool.toolchains.build_toolchain import BuildToolchain, build_toolchain

NOTHING_LOADED = Environment((), {}, {})
_HOMES = {"cuda": ("CUDA_HOME", "CUDA_PATH", "CUDA_ROOT"), "java": ("JAVA_HOME",)}


class BuildEnvironment:
    def __init__(self, spec: BuildSpec) -> None:
        self._spec, self._site = spec, spec.site

    @property
    def host_python(self) -> str:
        """The host's interpreter, if the build uses that."""
        return next((each.program for each in self._spec.to_build.hosts if each.name == "Python"), "")

    @cached_property
    def _with_dependencies(self) -> dict[str, str]:
        return self._compose(self._spec.to_build, "build")

    @cached_property
    def of_dependencies(self) -> dict[str, str]:
        """The variables that say where each dependency is. For one from the host, no module will set them."""
        homes = {name for names in _HOMES.values() for name in names}
        env = self._with_dependencies | self._compose(self._spec.to_run, "check")
        return {name: value for name, value in env.items() if name in homes or name.startswith(("EBROOT", "EBVERSION"))}

    @cached_property
    def toolchain(self) -> BuildToolchain:
        """The toolchain as the build has it loaded."""
        return self.toolchain_in(self._with_dependencies)

    def toolchain_in(self, env: dict[str, str]) -> BuildToolchain:
        """The recipe's toolchain, with those of its packages that `env` has loaded."""
        recipe = self._spec.recipe
        roots = dict.fromkeys(env.get(f"EBROOT{variable_name(name)}", "/usr") for name in self._spec.searched)
        roots.pop("/usr", None)  # Naming the system's directories would put them before the other dependencies'.
        return build_toolchain(recipe.toolchain.name, recipe["toolchainopts"], self._site.optarch, env, list(roots))

    def for_building(self, so_far: Environment = NOTHING_LOADED) -> dict[str, str]:
        """`so_far` is the environment of what earlier parts of the package have installed."""
        spec = self._spec
        kept = {name: value for name, value in self._site.kept_variables.items() if name in self.toolchain.variables}
        # Patches for Makefiles that set CFLAGS and their like themselves read the toolchain's under a second name.
        copies = {f"EBVAR{name}": value for name, value in self.toolchain.variables.items()}
        env = (
            self._with_dependencies
            | {**self.toolchain.variables, **kept}
            | ({} if self.toolchain.is_system else copies)
        )
        if spec.capabilities:
            env.setdefault("CUDAARCHS", cuda_templates(spec.capabilities)["cuda_cc_cmake"])  # For CMake.
        env |= loaded([so_far], env)
        if spec.ccache:
            env |= _through_ccache(spec.ccache, env["PATH"])
        if self._site.rpath_below and spec.recipe["toolchainopts"].get("rpath", True):
            env |= with_rpath(env, spec.prefix, self._site.rpath_below, spec.work / "rpath")
        return {name: value for name, value in env.items() if name not in spec.recipe["unwanted_env_vars"]}

    def for_checking(self, own: Environment) -> dict[str, str]:
        """The variables as a user would meet them: with its module loaded, and without build dependencies."""
        env = self._compose(self._spec.to_run, "check")
        return env | loaded([own], env)

    def templates(self, env: dict[str, str]) -> dict[str, str]:
        versions = [(name, env.get(f"EBVERSION{name.upper()}", "")) for name in DEPENDENCY_PREFIXES]
        in_use = dependency_templates((name, version) for name, version in versions if version)
        return {**in_use, **self._site.templates, "python": "python"}

    def without_kept(self, env: dict[str, str]) -> dict[str, str]:
        """The variables without those of the user, which may be secret."""
        return {name: value for name, value in env.items() if name not in self._site.kept_variables or name == "PATH"}

    def _compose(self, dependencies: Dependencies, purpose: str) -> dict[str, str]:
        (home := self._spec.work / "home").mkdir(exist_ok=True)
        env = {"HOME": str(home), "LC_ALL": "C", "LANG": "C", "SHELL": "/bin/bash", "TERM": "dumb"}
        env |= {"PYTHONNOUSERSITE": "1", **self._site.kept_variables, "PATH": self._site.host_path}
        for host in dependencies.hosts:
            _stand_in(host, env, self._spec.work / f"host-{purpose}" / host.name)
        return env | loaded(dependencies.environments, env)


def _through_ccache(home: Path, path: str) -> dict[str, str]:
    # Every file of a build is newly unpacked, which ccache would take for a sign that it is still being written.
    sloppiness = "include_file_ctime,include_file_mtime"
    places = {"CCACHE_DIR": str(home), "CCACHE_TEMPDIR": f"{home}/tmp"}  # By default that is in /run, and closed.
    return {"PATH": f"{home}/bin:{path}", "CCACHE_SLOPPINESS": sloppiness, **places}


def _stand_in(host: HostPackage, env: dict[str, str], shim: Path) -> None:
    """Make a package of the host look as its module would."""
    name = host.name.lower()
    env |= {f"EBROOT{variable_name(host.name)}": host.root, f"EBVERSION{variable_name(host.name)}": host.version}
    env |= dict.fromkeys(_HOMES.get(name, ()), host.root)
    links = {
        "python": dict.fromkeys(("python", "python3"), host.program),  # Distributions have no `python`.
        # rustup's programs would run whichever compiler a project names.
        "rust": {each: f"{host.root}/bin/{each}" for each in ("cargo", "rustc", "rustdoc")},
    }.get(name, {})
    if links and not shim.exists():
        (shim / "bin").mkdir(parents=True)
        for link, target in links.items():
            (shim / "bin" / link).symlink_to(target)
        if name == "python":  # In a virtual environment, Debian's Python installs where every other Python does.
            text = f"home = {os.path.dirname(host.program)}\ninclude-system-site-packages = true\n"
            (shim / "pyvenv.cfg").write_text(text)
    if links:
        env["PATH"] = f"{shim}/bin:{env['PATH']}"
    if name == "cuda" and host.root != "/usr":
        env |= loaded([describe_environment(host.name, Path(host.root), None).replace(variables={})], env)
