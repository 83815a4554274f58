import importlib
import os
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from buildtool.build.api import (
    COUNT,
    DICTIONARY,
    FLAG,
    LIST,
    PYPI_SOURCE,
    TEXT,
    TEXT_OR_TEXTS,
    TEXTS,
    UNIMPLEMENTED,
    Build,
    BuildError,
    EasyBlock,
    NeedsPrefix,
    Outline,
    Parameter,
    Recipe,
    Source,
    either,
)
from easyblocks.support.python.names import normal, provided_by

_SITE = "lib/python%(pyshortver)s/site-packages"
_PIP_SETTINGS = {
    "PIP_CONFIG_FILE": os.devnull,
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "PIP_NO_CACHE_DIR": "1",
    "PIP_ROOT_USER_ACTION": "ignore",
}
_OLDEST_WITHOUT_PIP = (3, 8)
"""The oldest Python that runs the programs of pyproject-hooks, and ours."""
_COMPLETIONS = {
    "bash-completion/completions/{program}": 'eval "$({variable}=bash_source {program})"\n',
    "fish/vendor_completions.d/{program}.fish": "env {variable}=fish_source {program} | source\n",
    "zsh/site-functions/_{program}": '#compdef {program}\neval "$({variable}=zsh_source {program})"\n',
}
_NO_EFFECT = Parameter(FLAG, None, "No effect: bt always does so.", affects_install=False)


class PythonPackage(EasyBlock):
    """Build a wheel and install it, as pip does. Nothing may be downloaded."""

    parameters: ClassVar = {
        "options": Parameter(DICTIONARY, {}, "`modulename`: what to import as a check, or False."),
        "source_urls": Parameter(LIST, [PYPI_SOURCE], "By default, pip's index.", affects_install=False),
        "buildcmd": Parameter(TEXT, None, "A command that builds it; without pip, the words for `setup.py`."),
        "install_src": Parameter(TEXT, None, "What pip installs; by default, the source."),
        "use_pip": Parameter(FLAG, True, "False runs `setup.py`."),
        "install_target": Parameter(TEXT, "install", "The words for `setup.py` that install."),
        "use_pip_extras": Parameter(TEXT, None, "Extras, with commas between them."),
        "pip_ignore_installed": Parameter(FLAG, True, "Leave other installs of the package alone."),
        "pip_no_build_isolation": Parameter(FLAG, True, "Build with the dependencies that are loaded."),
        "pip_verbose": Parameter(FLAG, False, "Have pip say more.", affects_install=False),
        "unpack_sources": Parameter(FLAG, True, "False gives pip the source as it is."),
        "runtest": Parameter(either(TEXT_OR_TEXTS, FLAG), None, "The command that runs its tests."),
        "testinstall": Parameter(FLAG, False, "Install it into the build directory for its tests."),
        "sanity_pip_check": Parameter(FLAG, True, "Check that its requirements are met, and that it has a version."),
        "dummy_package": Parameter(FLAG, False, "Install only its name and version, for what a module brings."),
        "click_autocomplete_bins": Parameter(TEXTS, (), "Its programs that use Click, to install completions for."),
        "unversioned_packages": Parameter(TEXTS, (), "Those whose version may be 0.0.0."),
        "fix_python_shebang_for": Parameter(TEXT_OR_TEXTS, ["bin/*"], "Scripts that are to run the `python` on PATH."),
        **{
            f"{bound}_py_{part}ver": Parameter(COUNT, None, f"The {word} {part}or version of a Python from the host.")
            for bound, word in (("req", "least"), ("max", "highest"))
            for part in ("maj", "min")
        },
        **dict.fromkeys(("check_ldshared", "download_dep_fail", "pip_no_index"), _NO_EFFECT),
        "sanity_check_pip_list": Parameter(FLAG, None, "No effect.", affects_install=False),
        **dict.fromkeys(("ulimit", "zipped_egg"), UNIMPLEMENTED),
        **dict.fromkeys(("use_pip_editable", "use_pip_for_deps", "use_pip_requirement"), UNIMPLEMENTED),
    }
    interpreter = "Python"
    normalises_extension_names = True
    sourceless_with = "dummy_package"
    tool_packages: ClassVar = {"python3": "Python"}

    def tools(self, recipe: Recipe) -> Iterable[str]:
        return ["python3"]

    def extract(self, build: Build, source: Source) -> None:
        if build["unpack_sources"] and (source.extract_cmd or not source.filename.endswith(".whl")):
            build.unpack(source)

    def preload(self) -> None:
        for name in ("direct", "outline"):
            importlib.import_module(f"easyblocks.support.python.{name}")

    def outline(self, build: Build) -> Outline | None:
        from easyblocks.support.python.outline import outline_of

        has_own_commands = not build["use_pip"] or build["buildcmd"] or isinstance(build["runtest"], str)
        if has_own_commands or not _keeps_other_copies(build, build.prefix) or not (origin := _origin(build)):
            return None
        try:
            return outline_of(build.recipe.name, origin)
        except BuildError:  # Its build says so, in its turn.
            return None

    def provides(self, build: Build, files: Sequence[str]) -> Iterable[str] | None:
        return provided_by(build.destination, files)

    def configure(self, build: Build) -> None:
        python = build.dependency("Python")
        least = build["req_py_majver"] or 0, build["req_py_minver"] or 0
        highest = build["max_py_majver"] or 99, build["max_py_minver"] or 99
        if python and python.is_from_host and not least <= _python_version(build) <= highest:
            raise BuildError(f"the host's Python {python.version} is outside the versions that the recipe allows")
        build.env |= {**_PIP_SETTINGS, "LDSHARED": f"{build.env.get('CC', 'gcc')} -shared"}
        build.env["Python3_ROOT_DIR"] = build.root("Python")  # For a package that builds with CMake.

    def compile(self, build: Build) -> None:
        if build["dummy_package"]:
            return
        if not build["use_pip"]:
            build.run(f"python setup.py {build['buildcmd'] or 'build'}", step="build")
        elif build["buildcmd"]:
            build.run(build["buildcmd"], step="build")

    def test(self, build: Build) -> None:
        if not isinstance(build["runtest"], str):
            if TEXTS.accepts(build["runtest"]):
                build.warn(f"{build.recipe.name}: 'runtest' is a list and not a command, so its tests are not run")
            return
        env = {}
        if build["testinstall"]:
            trial = build.build_dir / "test-install"
            build.env["EB_PYTHONPACKAGE_TEST_INSTALLDIR"] = str(trial)
            self._install_into(build, trial)
            env = _finding(build, trial)
        build.run(build["runtest"], step="test", env=env)

    def install(self, build: Build) -> None:
        if build["dummy_package"]:
            _install_metadata(build)
        else:
            self._install_into(build, build.prefix)
            build.env.setdefault("PYTHONPATH", str(build.prefix / build.fill(_SITE)))  # For `postinstallcmds`.
        for program in build["click_autocomplete_bins"]:
            _install_completions(build, program)

    def _install_into(self, build: Build, prefix: Path) -> None:
        site = prefix / build.fill(_SITE)
        Path(f"{build.destdir}{site}").mkdir(parents=True, exist_ok=True)
        if not build["use_pip"]:  # setuptools refuses a directory that Python would not look in.
            command = f"python setup.py {build['install_target']} --prefix={prefix}"
            # In the command too, so that it adds to a PYTHONPATH that `preinstallopts` exports.
            command = f"PYTHONPATH={site}${{PYTHONPATH:+:$PYTHONPATH}} {command}"
            build.run(command, step="install", env=_finding(build, prefix))
            return
        if origin := _origin(build):
            from easyblocks.support.python.direct import install_directly

            if install_directly(build, origin, prefix, replacing=not _keeps_other_copies(build, prefix)):
                return
        if build.destdir:
            raise NeedsPrefix("only pip can install it")
        build.run(_pip_command(build, prefix), step="install", env=_finding(build, prefix))

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        site = build.fill(_SITE)
        return {"dirs": [(site, site.replace("lib", "lib64", 1))]}  # Red Hat's Python puts compiled packages there.

    def default_module(self, build: Build) -> str:
        return build.recipe.name.lower().replace("-", "_")

    def presence_test(self, build: Build, name: str) -> str:
        if build["dummy_package"]:
            return f"python -B -m pip show -q {shlex.quote(build.recipe.name)}"
        return f"python -B -c {shlex.quote(f'import {name}')}"

    def check(self, build: Build) -> None:
        """Only what is in the prefix counts: the host's Python may have broken packages of its own."""
        if not build["sanity_pip_check"]:
            return
        folders = build.prefix.glob("lib*/python*/site-packages/*.dist-info")
        own = {normal(name): version for name, _, version in (each.stem.rpartition("-") for each in folders)}
        allowed = set(map(normal, build["unversioned_packages"]))
        faults = [f"{name} has the version 0.0.0" for name in own.keys() - allowed if own[name] == "0.0.0"]
        lines = build.run("python -B -m pip check --disable-pip-version-check", check=False).splitlines()
        if lines and lines[-1].endswith("No module named pip"):
            build.skip("pip check", "this Python has no pip")
        if faults := faults + [line for line in lines if normal(line.partition(" ")[0]) in own]:
            raise BuildError("pip finds the install unsound:\n" + "\n".join(faults))


def _finding(build: Build, prefix: Path) -> dict[str, str]:
    """The variables with which a command finds what is installed in a prefix."""
    places = {"PATH": prefix / "bin", "PYTHONPATH": prefix / build.fill(_SITE)}
    return {name: f"{place}:{build.env.get(name, '')}".rstrip(":") for name, place in places.items()}


def _install_metadata(build: Build) -> None:
    name, version = build.recipe.name, build.recipe.version
    folder = build.destination / build.fill(_SITE) / f"{name.replace('-', '_')}-{version}.dist-info"
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")


def _install_completions(build: Build, program: str) -> None:
    """Files that a shell reads when it first completes the program, so that loading the module starts no Python."""
    variable = f"_{program.upper().replace('-', '_').replace('.', '_')}_COMPLETE"
    for path, text in _COMPLETIONS.items():
        file = build.destination / "share" / path.format(program=program)
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(text.format(program=shlex.quote(program), variable=variable))


def _python_version(build: Build) -> tuple[int, ...]:
    return tuple(map(int, build.version("Python").split(".")[:2]))


def _whole_source(build: Build) -> Path | None:
    """The first source, if it is installed without being unpacked."""
    first = next((each for each in build.recipe.sources if not each.crate), None)
    if first and not first.extract_cmd and (first.filename.endswith(".whl") or not build["unpack_sources"]):
        return build.file(first)
    return None


def _keeps_other_copies(build: Build, prefix: Path) -> bool:
    """In Python's own prefix it does not, since an older copy of the package would stay beside the new one."""
    return bool(build["pip_ignore_installed"]) and build.root("Python") != str(prefix)


def _origin(build: Build) -> Path | None:
    """The project or the wheel to install, if the recipe asks for nothing that needs pip."""
    has_settings = any(name.startswith("PIP_") and name not in _PIP_SETTINGS for name in build.env)
    if has_settings or build["preinstallopts"] or build["installopts"] or not build["pip_no_build_isolation"]:
        return None
    if _python_version(build) < _OLDEST_WITHOUT_PIP or not build["pip_ignore_installed"]:
        return None
    origin = Path(os.path.abspath(build.cwd / (build["install_src"] or _whole_source(build) or ".")))
    # Only pip knows which platforms' wheels a Python takes.
    is_pure_wheel = origin.name.endswith("py3-none-any.whl") and origin.is_file()
    return origin if is_pure_wheel or origin.is_dir() else None


def _pip_command(build: Build, prefix: Path) -> str:
    what = build["install_src"] or shlex.quote(str(_whole_source(build) or "."))
    if build["use_pip_extras"]:
        what += shlex.quote(f"[{build['use_pip_extras']}]")
    flags = []
    if _keeps_other_copies(build, prefix):
        flags.append("--ignore-installed")
    if build["pip_no_build_isolation"]:
        flags.append("--no-build-isolation")
    if build["pip_verbose"]:
        flags.append("--verbose")
    command = f"python -m pip install --prefix={prefix} --no-deps --no-index --no-warn-script-location"
    return " ".join([command, *flags, what])
