"""What a pull request's build may read beyond the system and the install trees, and what it must not."""

import contextlib
import importlib.util
import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from buildtool.base.files import is_inside
from buildtool.build.registry import included_files
from buildtool.build.site_code import files_behind
from buildtool.install.job import Job
from buildtool.pipeline.build_spec import BuildSpec
from buildtool.process.confinement.policy import real
from buildtool.process.kept_variables import rustup_home
from buildtool.settings.values import Settings

_OF_EVERY_BUILD = (
    *("gcc", "g++", "gfortran", "rustc", "rustdoc", "ld"),
    *("make", "patch", "tar", "readelf", "pkg-config", "ccache"),
)
_LIBRARIES = ("lib", "lib64", "libexec", "include")
_OF_A_TOOL = (*_LIBRARIES, "bin", "share", "pyvenv.cfg", "*-linux-*", "shims", "versions", "version", "plugins")
"""What a program may need of the directory that it is installed in. The last four are pyenv's."""
_PERSONAL = (".local", ".cargo")
"""The directories of a home that hold private files beside their `bin`."""


def all_it_needs(job: Job, spec: BuildSpec) -> list[Path]:
    """Its sources, `bt`'s code, and the host's tools that the plan found, wherever those are."""
    paths = [*spec.files.values(), *_of_the_recipe(spec), *_code(job.settings)]
    if spec.archive:
        paths.append(spec.archive.path)
    for host in (*spec.to_build.hosts, *spec.to_run.hosts):
        root = Path(host.root)
        paths += _parts_of(root) if _is_personal(root) else [root]
        paths += _of_a_program(host.program) if host.program else []
    if job.pull_request:
        paths += _of_the_tools(job.settings, spec)
        if (rustup := rustup_home(job.settings)) and not _is_personal(rustup):
            paths.append(rustup)
        paths += [prefix for each in job.plan.packages if (prefix := job.layout.prefix(each)).is_symlink()]
    return paths


def users_places(settings: Settings) -> list[Path]:
    """These are hidden also where they lie in a directory of the system, such as /opt."""
    files = {each.where.partition(":")[0] for each in settings.given if each.where.startswith("/")}
    own = (settings.config_directory, settings.cache_directory, settings.logs, settings.runs, settings.buildpath)
    home = Path(os.path.expanduser("~"))
    return [home, *own, *settings.sourcepath, *map(Path, files), *filter(None, [settings.cache_signing_key])]


def _of_the_recipe(spec: BuildSpec) -> list[Path]:
    """The file, which messages quote, and its test scripts with what lies beside them.

    A folder that is not the package's own, as in a collection, may hold anything. Of that, only the scripts are shown.
    """
    path, folder = spec.recipe.path, spec.recipe.path.parent
    scripts = [script for name in spec.recipe["tests"] if is_inside(script := folder / str(name), folder)]
    if scripts and folder.name == spec.recipe.name and not _is_personal(folder):
        return [path, folder]
    return [path, *filter(Path.is_file, scripts)]


def _code(settings: Settings) -> Iterator[Path]:
    """The child imports modules as it goes. A folder on Python's path may also be a checkout, or the user's home."""
    for package in ("buildtool", "easyblocks"):
        found = importlib.util.find_spec(package)
        yield from map(Path, (found and found.submodule_search_locations) or ())
    for folder in map(Path, filter(os.path.isdir, sys.path)):
        if not _is_personal(folder) and (folder.is_relative_to(sys.base_prefix) or any(folder.glob("*.dist-info"))):
            yield folder
    yield from (Path(sys.base_prefix, name) for name in _LIBRARIES)
    of_the_site = [path for pattern in settings.include_easyblocks for path in included_files(pattern)]
    yield from map(Path, files_behind([*of_the_site, *map(str, filter(None, [settings.hooks]))]))


def _of_the_tools(settings: Settings, spec: BuildSpec) -> Iterator[Path]:
    units = (unit for unit in (spec.package, *spec.parts) if unit.recipe.version)
    for tool in {*_OF_EVERY_BUILD, *(tool for unit in units for tool in unit.easyblock().tools(unit.recipe))}:
        if "/" not in tool and (program := shutil.which(tool, path=settings.host_path)):
            yield from _of_a_program(program)
            with contextlib.suppress(OSError), open(program, "rb") as file:
                if (first_line := file.readline(4096)).startswith(b"#!/"):
                    yield from _of_a_program(os.fsdecode(first_line[2:].split()[0]))


def _of_a_program(program: str) -> Iterator[Path]:
    yield Path(program)
    if (folder := real(Path(program)).parent).name in ("bin", "shims"):
        yield from _parts_of(folder.parent)


def _parts_of(root: Path) -> list[Path]:
    return [path for pattern in (_LIBRARIES if _is_personal(root) else _OF_A_TOOL) for path in root.glob(pattern)]


def _is_personal(folder: Path) -> bool:
    home = real(Path(os.path.expanduser("~")))
    return real(folder) in (home, *home.parents, *(real(home / name) for name in _PERSONAL))
