"""What a user gets from an install, and where EasyBuild's and bt's differ in it.

assert twin_differences(bt, bt.package(patches=[...])) == []
"""

import json
import os
import re
import shutil
import stat
import subprocess
import sys
from pathlib import Path

from support.differences import Difference, unexplained
from support.easybuild import eb
from support.sandbox import PROGRAMS

_RECORDS = {"easybuild", ".bt"}
"""The folders of a prefix in which each tool keeps its log and its copy of the recipe."""
_BOOKKEEPING = re.compile(r"_ModuleTable.*|__BT_DEFAULT_.*|__LMOD_.*|_LMFILES_|_|PWD|SHLVL")


def observe(installpath, module):
    """The files of a module's prefix, the libraries that its binaries resolve, and the variables after loading it."""
    prefix = Path(installpath, "software", module)
    files = dict(_files(prefix))
    binaries = [name for name, kind in files.items() if kind.endswith("binary")]
    return {
        "files": files,
        "libraries": {name: _libraries(prefix / name) for name in binaries},
        "variables": _variables(installpath, module),
    }


def differences(theirs, ours):
    """A line for each difference between EasyBuild's observation and bt's."""
    found = list(_entries("file", theirs["files"], ours["files"]))
    for binary in sorted(theirs["libraries"].keys() & ours["libraries"].keys()):
        found += _entries(f"binary {binary}: library", theirs["libraries"][binary], ours["libraries"][binary])
    for name in sorted(theirs["variables"].keys() | ours["variables"].keys()):
        found += _variable(name, *(each["variables"].get(name) for each in (theirs, ours)))
    return found


def twin_differences(bt, recipe, *options):
    """Build a recipe with each tool in turn, in the sandbox's prefix, and give the differences that are not deliberate.

    Both get the options. bt's install stays.
    """
    module = bt.json("plan", recipe, *options)["packages"][-1]["module"]
    eb(bt, recipe, f"--robot={bt.cwd}", *options)
    theirs = observe(bt.prefix, module)
    for folder in ("software", "modules"):
        shutil.rmtree(bt.prefix / folder)
    bt("install", recipe, *options)
    found = [Difference(Path(recipe).name, text) for text in differences(theirs, observe(bt.prefix, module))]
    return [each.text for each in unexplained("builds", found)]


def _files(prefix):
    for folder, folders, names in os.walk(prefix):
        if folder == str(prefix):
            folders[:] = [name for name in folders if name not in _RECORDS]
        for name in folders + names:
            path = Path(folder, name)
            yield str(path.relative_to(prefix)), _kind(path)


def _kind(path):
    if path.is_symlink():
        return f"{'link' if path.exists() else 'dangling link'} to {os.readlink(path)}"
    if path.is_dir():
        return "directory"
    mode = "executable " if path.stat().st_mode & stat.S_IXUSR else ""
    with path.open("rb") as file:
        start = file.readline(300)
    if start.startswith(b"#!"):
        return f"{mode}script for {start[2:].decode(errors='replace').strip()}"
    return mode + ("binary" if start.startswith(b"\x7fELF") else "file" if start else "empty file")


def _libraries(binary):
    """No module is loaded, so only an RPATH leads into the tree."""
    listed = subprocess.run(["ldd", binary], env={"PATH": "/usr/bin:/bin"}, capture_output=True, text=True).stdout
    found = re.findall(r"^\t(\S+) => (.+?)(?: \(0x\w+\))?$", listed, re.MULTILINE)
    return {name: os.path.realpath(os.path.dirname(path)) if "/" in path else path for name, path in found}


def _variables(installpath, module):
    env = {"PATH": "/usr/bin:/bin", "HOME": "/home/user", "MODULEPATH": f"{installpath}/modules/all"}
    script = 'code=$("$0" bash --ignore_cache load "$1") && eval "$code" && env -0'
    command = ["bash", "-c", script, PROGRAMS / "lmod", module]
    done = subprocess.run(command, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    pairs = (each.partition("=")[::2] for each in done.stdout.split("\0") if each)
    return {name: value for name, value in pairs if not _BOOKKEEPING.fullmatch(name)}


def _entries(what, theirs, ours):
    for name in sorted(theirs.keys() | ours.keys()):
        if name not in ours:
            yield f"{what} {name}: only EasyBuild has it ({theirs[name]})"
        elif name not in theirs:
            yield f"{what} {name}: only bt has it ({ours[name]})"
        elif theirs[name] != ours[name]:
            yield f"{what} {name}: EasyBuild has {theirs[name]}, bt has {ours[name]}"


def _variable(name, *values):
    theirs, ours = ([] if value is None else value.split(":") for value in values)
    for tool, own, other in (("EasyBuild", theirs, ours), ("bt", ours, theirs)):
        yield from (f"variable {name}: only {tool} has '{entry}'" for entry in own if entry not in other)
    if [entry for entry in theirs if entry in ours] != [entry for entry in ours if entry in theirs]:
        yield f"variable {name}: EasyBuild has the order {values[0]}, bt has {values[1]}"


if __name__ == "__main__":  # For a tree that is only seen in a private mount.
    json.dump(observe(*sys.argv[1:]), sys.stdout)
