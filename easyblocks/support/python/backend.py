"""Build a wheel by calling a project's build back end, as pip does without build isolation."""

import shlex
import tomllib
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyproject_hooks

from buildtool.build.api import Build, BuildError

_SETUP_PY = "setuptools.build_meta:__legacy__"

# They would go to bt's own terminal. pip hides them too.
warnings.filterwarnings("ignore", category=pyproject_hooks.BuildBackendWarning)


class BuildSystem(NamedTuple):
    """The table `build-system` of a pyproject.toml."""

    backend: str
    backend_path: Sequence[str]
    requires: Sequence[str]

    @property
    def is_setup_py(self) -> bool:
        """Whether the project names no back end, which leaves it to its setup.py."""
        return self.backend == _SETUP_PY


def read_build_system(project: Path) -> BuildSystem:
    path = project / "pyproject.toml"
    if not (path.is_file() or (project / "setup.py").is_file()):
        raise BuildError(f"{project} has neither pyproject.toml nor setup.py; name its directory with 'start_dir'")
    try:
        table = tomllib.loads(path.read_text("utf-8")).get("build-system", {}) if path.is_file() else {}
    except ValueError as error:
        raise BuildError(f"{path} is not valid TOML: {error}") from None
    if isinstance(table, dict):
        found = BuildSystem(
            table.get("build-backend", _SETUP_PY),
            table.get("backend-path", []),
            table.get("requires", ["setuptools", "wheel"]),
        )
        if isinstance(found.backend, str) and _is_texts(found.backend_path) and _is_texts(found.requires):
            return found
    raise BuildError(
        f"in [build-system] of {path}, 'build-backend' must be a text, and 'requires' and 'backend-path' lists of texts"
    )


def build_wheel(build: Build, project: Path, system: BuildSystem, into: Path) -> Path:
    def run(cmd: Sequence[str], cwd: str | None = None, extra_environ: Mapping[str, str] | None = None) -> None:
        build.run(shlex.join(cmd), cwd=cwd, env=extra_environ)

    try:
        hooks = pyproject_hooks.BuildBackendHookCaller(str(project), system.backend, system.backend_path, run, "python")
    except ValueError as error:
        raise BuildError(f"'backend-path' in {project / 'pyproject.toml'} is wrong: {error}") from None
    try:
        name = hooks.build_wheel(str(into))
    except pyproject_hooks.BackendUnavailable as error:
        cause = (error.traceback or str(error)).strip().splitlines()[-1]
        raise BuildError(
            f"its build back end {system.backend} cannot be imported: {cause}\n"
            f"It is built with {', '.join(system.requires)}. Put what is missing in 'builddependencies', "
            "or earlier in 'exts_list'."
        ) from None
    except FileNotFoundError:  # The file in which the back end's process answers.
        name = None
    if not (isinstance(name, str) and (into / name).is_file()):
        raise BuildError(f"its build back end {system.backend} ended without making a wheel")
    return into / name


def _is_texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(each, str) for each in value)
