"""`bt doctor`. Each check gives what is wrong and what to do about it, or nothing."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from buildtool.base.errors import Error, describe_os_error
from buildtool.base.wording import size
from buildtool.build.registry import included_blocks
from buildtool.hooks.loading import load_hooks
from buildtool.node.gpus import find_gpus
from buildtool.node.host import find_on_host
from buildtool.node.system import on_path
from buildtool.operations.workspace import Workspace
from buildtool.process import kernel
from buildtool.recipes.versions import version_key
from buildtool.settings.reading import check_for_building
from buildtool.store.layout import Layout
from buildtool.store.locks import Locks

_ROOM = 2 * 2**30


class Examined(NamedTuple):
    check: str
    serious: bool
    """Whether builds would fail."""
    findings: list[str]


def examine(workspace: Workspace) -> list[Examined]:
    return [
        Examined(
            check.__name__.removeprefix("check_").replace("_", "-"), check in _SERIOUS, findings_of(check, workspace)
        )
        for check in (*_SERIOUS, *_ADVISORY)
    ]


def findings_of(check: Callable[[Workspace], Iterator[str]], workspace: Workspace) -> list[str]:
    try:
        return list(check(workspace))
    except Error as error:
        return str(error).splitlines()
    except OSError as error:
        return [f"{describe_os_error(error)}. Choose another place with --prefix."]


def _nearest(path: Path) -> Path:
    return next(each for each in (path, *path.parents) if each.exists())


def _scratch(path: Path) -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(dir=_nearest(path), prefix=".bt-doctor")


def check_settings(workspace: Workspace) -> Iterator[str]:
    check_for_building(workspace.settings)
    load_hooks(workspace.settings.hooks)
    included_blocks(workspace.settings.include_easyblocks)
    for path in (
        *workspace.settings.robot_paths,
        *(Path(each) for each in workspace.settings.mirrors if "://" not in each),
    ):
        if not path.is_dir():
            yield f"{path} is not a directory. Correct robot-paths or mirrors."


def check_tools(workspace: Workspace) -> Iterator[str]:
    settings = workspace.settings
    if missing := [
        each for each in ("gcc", "g++", "make", "readelf", "tar", "patch") if not on_path(each, settings.host_path)
    ]:
        yield f"PATH has no {', '.join(missing)}. Have the system's packages of these names installed."
    make = find_on_host("make", settings.environ, settings.host_path)
    if make and version_key(make.version) < version_key("4.2"):
        yield f"make {make.version} cannot share job slots. Put GNU make 4.2 or newer on PATH."


def check_compiler(workspace: Workspace) -> Iterator[str]:
    with _scratch(workspace.settings.buildpath) as folder:
        Path(folder, "a.c").write_text("#include <stdio.h>\nint main(void) { return 0; }\n")
        env = {"PATH": workspace.settings.host_path, "LC_ALL": "C"}
        done = subprocess.run(["/bin/sh", "-c", "gcc a.c && ./a.out"], cwd=folder, env=env, capture_output=True)
    if done.returncode:
        said = done.stderr.decode(errors="replace").partition("\n")[0]
        noexec = "Permission denied" in said
        yield f"{said}. " + (
            "Choose a --buildpath without noexec." if noexec else "Have gcc and libc's headers installed."
        )


def check_prefix(workspace: Workspace) -> Iterator[str]:
    for name in ("prefix", "installpath", "buildpath"):
        if not os.access(place := _nearest(getattr(workspace.settings, name)), os.W_OK | os.X_OK):
            yield f"You cannot write to {place}. Choose another --{name}."
            return
    with _scratch(workspace.settings.installpath) as folder, Locks(Layout(Path(folder))) as locks:
        locks.take("any/1", exclusive=True)


def check_use_host(workspace: Workspace) -> Iterator[str]:
    settings = workspace.settings
    for name in settings.use_host:
        if not find_on_host(name, settings.environ, settings.host_path):
            yield f"The host has no {name}. Have it installed, or take it out of use-host."


def check_disk_space(workspace: Workspace) -> Iterator[str]:
    for name in ("installpath", "buildpath"):
        if (free := shutil.disk_usage(_nearest(getattr(workspace.settings, name))).free) < _ROOM:
            yield f"The {name} has {size(free)} free. Make room, or choose another --{name}."


def check_gpu_driver(workspace: Workspace) -> Iterator[str]:
    if error := find_gpus(workspace.settings.environ).error:
        yield f"{error}. GPU checks will be skipped; ask an administrator to look at nvidia-smi."


def check_sandbox(workspace: Workspace) -> Iterator[str]:
    settings = workspace.settings
    means = kernel.best_means(with_namespaces=settings.mount_namespace)
    why = kernel.namespace_obstacle(isolated=False) or "mount-namespace is off"
    if not settings.sandbox:
        yield "Builds are unconfined, those of pull requests too, since sandbox is off."
    elif means == "nothing":
        yield f"Builds are unconfined: there is no Landlock, and there are no namespaces ({why})."
    elif means == "landlock":
        yield f"Builds are confined by Landlock alone, since there are no namespaces ({why})."
    for path in settings.sandbox_allow:
        if not path.exists():
            yield f"{path} is not there, so builds cannot write to it. Make it, or take it out of sandbox-allow."


def check_pull_request_isolation(workspace: Workspace) -> Iterator[str]:
    if workspace.settings.sandbox and (obstacle := kernel.namespace_obstacle(isolated=True)):
        yield f"Pull requests are not built here, since they cannot be isolated ({obstacle}). Allow user namespaces."


def check_live_rebuilds(workspace: Workspace) -> Iterator[str]:
    if kernel.best_means(with_namespaces=workspace.settings.mount_namespace) != "namespaces":
        yield "Without private mounts, a package is away during its rebuild. Rebuild when it is idle."


def check_modules(workspace: Workspace) -> Iterator[str]:
    environ, wanted = workspace.settings.environ, workspace.layout.first_modules
    if not environ.keys() & {"LMOD_CMD", "MODULES_CMD", "MODULESHOME"}:
        yield 'This shell has no module command. Load packages with: eval "$(bt env NAME)"'
    elif "LMOD_CMD" not in environ and workspace.settings.module_syntax == "Lua":
        yield "Environment Modules cannot read Lua. Set module-syntax to Tcl."
    elif str(wanted) not in environ.get("MODULEPATH", "").split(":"):
        yield f"The module command does not see bt's modules. Run: module use {wanted}"


def check_easybuild_locks(workspace: Workspace) -> Iterator[str]:
    for lock in sorted(workspace.layout.software.glob(".locks/*.lock")):
        yield f"bt waits for {lock}. If no eb is running, remove it."


_SERIOUS = (check_settings, check_tools, check_compiler, check_prefix, check_use_host)
_ADVISORY = (
    check_disk_space,
    check_gpu_driver,
    check_sandbox,
    check_pull_request_isolation,
    check_live_rebuilds,
    check_modules,
    check_easybuild_locks,
)
