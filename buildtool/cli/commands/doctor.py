"""Each check gives what is wrong and what to do about it, or nothing."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from buildtool.base.errors import Error, UsageError, describe_os_error
from buildtool.base.wording import size
from buildtool.cli.context import Context
from buildtool.cli.output import print_json
from buildtool.hooks.loading import load_hooks
from buildtool.node.gpus import find_gpus
from buildtool.node.host import find_on_host
from buildtool.node.system import on_path
from buildtool.process.private_mounts import mount_privately
from buildtool.process.worker import in_child
from buildtool.recipes.versions import version_key
from buildtool.store.layout import Layout
from buildtool.store.locks import Locks

_ROOM = 2 * 2**30


def run(context: Context) -> int:
    results = [
        {
            "check": check.__name__.strip("_").replace("_", "-"),
            "serious": check in _SERIOUS,
            "findings": _findings(check, context),
        }
        for check in (*_SERIOUS, *_ADVISORY)
    ]
    if context.json:
        print_json({"checks": results})
    for result in () if context.json else results:
        findings = result["findings"]
        assert isinstance(findings, list)
        verdict = "ok" if not findings else "problem" if result["serious"] else "note"
        print("\n         ".join([f"{verdict:8} {result['check']}", *findings]))
    return UsageError.status if any(each["serious"] and each["findings"] for each in results) else 0


def _findings(check: Callable[[Context], Iterator[str]], context: Context) -> list[str]:
    try:
        return list(check(context))
    except Error as error:
        return str(error).splitlines()
    except OSError as error:
        return [f"{describe_os_error(error)}. Choose another place with --prefix."]


def _nearest(path: Path) -> Path:
    return next(each for each in (path, *path.parents) if each.exists())


def _scratch(path: Path) -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(dir=_nearest(path), prefix=".bt-doctor")


def _settings(context: Context) -> Iterator[str]:
    context.configuration.check_for_building()
    load_hooks(context.settings.hooks)
    context.registry.find("Bundle")
    for path in (
        *context.settings.robot_paths,
        *(Path(each) for each in context.settings.mirrors if "://" not in each),
    ):
        if not path.is_dir():
            yield f"{path} is not a directory. Correct robot-paths or mirrors."


def _tools(context: Context) -> Iterator[str]:
    settings = context.settings
    if missing := [each for each in ("gcc", "g++", "make", "tar", "patch") if not on_path(each, settings.host_path)]:
        yield f"PATH has no {', '.join(missing)}. Have the system's packages of these names installed."
    make = find_on_host("make", settings.environ, settings.host_path)
    if make and version_key(make.version) < version_key("4.2"):
        yield f"make {make.version} cannot share job slots. Put GNU make 4.2 or newer on PATH."


def _compiler(context: Context) -> Iterator[str]:
    with _scratch(context.settings.buildpath) as folder:
        Path(folder, "a.c").write_text("#include <stdio.h>\nint main(void) { return 0; }\n")
        env = {"PATH": context.settings.host_path, "LC_ALL": "C"}
        done = subprocess.run(["/bin/sh", "-c", "gcc a.c && ./a.out"], cwd=folder, env=env, capture_output=True)
    if done.returncode:
        said = done.stderr.decode(errors="replace").partition("\n")[0]
        noexec = "Permission denied" in said
        yield f"{said}. " + (
            "Choose a --buildpath without noexec." if noexec else "Have gcc and libc's headers installed."
        )


def _prefix(context: Context) -> Iterator[str]:
    for name in ("prefix", "installpath", "buildpath"):
        if not os.access(place := _nearest(getattr(context.settings, name)), os.W_OK | os.X_OK):
            yield f"You cannot write to {place}. Choose another --{name}."
            return
    with _scratch(context.settings.installpath) as folder, Locks(Layout(Path(folder))) as locks:
        locks.take("any/1", exclusive=True)


def _use_host(context: Context) -> Iterator[str]:
    settings = context.settings
    for name in settings.use_host:
        if not find_on_host(name, settings.environ, settings.host_path):
            yield f"The host has no {name}. Have it installed, or take it out of use-host."


def _disk_space(context: Context) -> Iterator[str]:
    for name in ("installpath", "buildpath"):
        if (free := shutil.disk_usage(_nearest(getattr(context.settings, name))).free) < _ROOM:
            yield f"The {name} has {size(free)} free. Make room, or choose another --{name}."


def _gpu_driver(context: Context) -> Iterator[str]:
    if error := find_gpus(context.settings.environ).error:
        yield f"{error}. GPU checks will be skipped; ask an administrator to look at nvidia-smi."


def _live_rebuilds(context: Context) -> Iterator[str]:
    with _scratch(context.settings.installpath) as folder:
        possible = in_child(lambda send: mount_privately([(Path(folder), Path(folder))]), lambda message: None)
    if not (possible and context.settings.mount_namespace):
        yield "Without private mounts, a package is away while its rebuild installs. Rebuild when it is idle."


def _modules(context: Context) -> Iterator[str]:
    environ, wanted = context.settings.environ, context.layout.modules / ("Core" * context.settings.hierarchical)
    if not environ.keys() & {"LMOD_CMD", "MODULES_CMD", "MODULESHOME"}:
        yield 'This shell has no module command. Load packages with: eval "$(bt env NAME)"'
    elif "LMOD_CMD" not in environ and context.settings.module_syntax == "Lua":
        yield "Environment Modules cannot read Lua. Set module-syntax to Tcl."
    elif str(wanted) not in environ.get("MODULEPATH", "").split(":"):
        yield f"The module command does not see bt's modules. Run: module use {wanted}"


def _easybuild_locks(context: Context) -> Iterator[str]:
    for lock in sorted(context.layout.software.glob(".locks/*.lock")):
        yield f"bt waits for {lock}. If no eb is running, remove it."


_SERIOUS = (_settings, _tools, _compiler, _prefix, _use_host)
_ADVISORY = (_disk_space, _gpu_driver, _live_rebuilds, _modules, _easybuild_locks)
