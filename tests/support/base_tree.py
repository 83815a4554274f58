"""Modules that stand in for the compilers and tools which public recipes depend on, for both tools to build on.

It is run in the mount of `support.twins`, where Debian's packages lie over /usr.
"""

import ast
import glob
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from support.sandbox import BT, ROOT

HOST = Path("/opt/host")
TREE = Path("/opt/site")
CCACHE = Path("/opt/ccache")


class StandIn(NamedTuple):
    debs: str = ""
    programs: str = ""
    libraries: str = ""
    headers: str = ""


STAND_INS = {
    "GCCcore": StandIn("ccache gfortran", libraries="libstdc++ libgcc_s libgomp libgfortran libquadmath"),
    "GCC": StandIn(),
    "binutils": StandIn(programs="ar as ld ld.bfd ld.gold nm objdump ranlib readelf strip"),
    "CMake": StandIn("cmake", "cmake ctest"),
    "pkgconf": StandIn("pkgconf", "pkgconf pkg-config"),
    "Perl": StandIn(programs="perl"),
    "Python": StandIn(),
    "Autotools": StandIn("autoconf automake libtool libtool-bin", "autoreconf automake aclocal libtoolize"),
    "M4": StandIn("m4", "m4"),
    "Bison": StandIn("bison", "bison"),
    "flex": StandIn("flex", "flex"),
    "make": StandIn(programs="make"),
    "Ninja": StandIn("ninja-build", "ninja"),
    "Meson": StandIn(),
    "zlib": StandIn("zlib1g-dev", "", "libz", "zlib.h zconf.h"),
    "bzip2": StandIn("libbz2-dev", "bzip2", "libbz2", "bzlib.h"),
    "XZ": StandIn("liblzma-dev", "xz", "liblzma", "lzma.h lzma"),
    "ncurses": StandIn("libncurses-dev", "", "libncurses libncursesw libtinfo", "curses.h ncurses.h term.h"),
    "libreadline": StandIn("libreadline-dev", "", "libreadline libhistory", "readline"),
    "OpenSSL": StandIn("libssl-dev", "openssl", "libssl libcrypto", "openssl"),
    "cURL": StandIn("libcurl4-openssl-dev", "curl-config", "libcurl"),
    "gettext": StandIn("gettext", "msgfmt xgettext"),
    "git": StandIn(programs="git"),
    "UnZip": StandIn("unzip", "unzip"),
}
LOADED_BY_OTHERS = {"GCCcore", "binutils", "Python", "Ninja"}
"""A stand-in loads only these of its recipe's dependencies."""
_COMPILER = f"""#!/bin/sh
export CCACHE_DIR={CCACHE} CCACHE_TEMPDIR={CCACHE}/tmp CCACHE_BASEDIR={TREE}/build CCACHE_NOHASHDIR=1
export CCACHE_SLOPPINESS=include_file_ctime,include_file_mtime,locale
exec ccache /usr/bin/%s "$@" -O0 -g0
"""
_COMPILERS = {"gcc": "gcc", "cc": "gcc", "g++": "g++", "c++": "g++", "gfortran": "gfortran"}
_SEARCH_PATHS = {
    "PATH": "bin",
    "CPATH": "include",
    "LD_LIBRARY_PATH": "lib",
    "LIBRARY_PATH": "lib",
    "CMAKE_PREFIX_PATH": ".",
}
_NEEDS_A_PATCH = {"blist"}


def add(module, recipe, loads):
    """Make a prefix and its module file, in the form that EasyBuild writes."""
    name, _, full_version = module.partition("/")
    version, prefix = full_version.partition("-")[0], TREE / "software" / module
    (prefix / "easybuild").mkdir(parents=True, exist_ok=True)
    _link_the_hosts(STAND_INS[name], prefix)
    paths = dict(_SEARCH_PATHS)
    if name == "GCCcore":
        for program, compiler in _COMPILERS.items():
            (prefix / "bin").mkdir(exist_ok=True)
            (prefix / "bin" / program).write_text(_COMPILER % compiler)
            (prefix / "bin" / program).chmod(0o755)
    elif name == "Python":
        _python(prefix, version, recipe)
    elif name == "Meson":
        python = TREE / "software" / next(each for each in loads if each.startswith("Python/"))
        _pip(python, f"--prefix={prefix}", f"meson=={version}")
        paths["PYTHONPATH"] = str(next(prefix.glob("lib/*/site-packages")).relative_to(prefix))
    root = TREE / "software" / loads[0] if name == "GCC" else prefix
    lines = [f'conflict("{name}")', *(f'depends_on("{each}")' for each in loads)]
    lines += [f'prepend_path("{key}", "{prefix / path}")' for key, path in paths.items() if (prefix / path).is_dir()]
    lines += [f'setenv("EBROOT{name.upper()}", "{root}")', f'setenv("EBVERSION{name.upper()}", "{version}")', ""]
    (TREE / "modules/all" / name).mkdir(parents=True, exist_ok=True)
    (TREE / f"modules/all/{module}.lua").write_text("\n".join(lines))


def _link(link, target):
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(target)


def _link_the_hosts(stand_in, prefix):
    patterns = {
        "bin": [f"/usr/bin/{name}" for name in stand_in.programs.split()],
        "lib": [f"/usr/lib/*-linux-gnu/{name}.{kind}" for name in stand_in.libraries.split() for kind in ("so*", "a")],
        "include": [f"/usr/include/{name}" for name in stand_in.headers.split()],
    }
    for folder, its_patterns in patterns.items():
        for path in (path for pattern in its_patterns for path in glob.glob(pattern)):
            _link(prefix / folder / os.path.basename(path), path)


def _python(prefix, version, recipe):
    """conda-forge's Python of that minor version, without conda's libraries, and with what the recipe bundles."""
    python = f"python{version.rpartition('.')[0]}"
    conda = HOST / python
    if not (conda / "bin/python").exists():
        wanted = python.replace("python", "python=")
        subprocess.run([sys.executable, ROOT / "tools/conda_programs.py", conda, wanted], check=True)
        subprocess.run([conda / "bin/python", "-m", "compileall", "-qq", conda / "lib" / python])
    own = f"lib/{python}/*", "lib/libpython*", f"include/{python}", "bin/2to3"
    for path in (path for pattern in own for path in conda.glob(pattern)):
        if path.name != "site-packages":
            _link(prefix / path.relative_to(conda), path)
    # These name the prefix, or find it from where they are.
    for path in (*conda.glob(f"lib/{python}/_sysconfigdata*"), conda / f"bin/{python}-config", conda / "bin" / python):
        content = path.read_bytes()
        if path.name != python:
            content = content.replace(b"-B %s/compiler_compat" % bytes(conda), b"").replace(bytes(conda), bytes(prefix))
        (copy := prefix / path.relative_to(conda)).parent.mkdir(exist_ok=True)
        copy.unlink(missing_ok=True)
        copy.write_bytes(content)
        copy.chmod(0o755)
    for name in ("python", "python3"):
        _link(prefix / "bin" / name, python)
        _link(prefix / f"bin/{name}-config", f"{python}-config")
    subprocess.run([prefix / "bin/python", "-m", "ensurepip"], check=True)
    shown = ast.parse(subprocess.run([BT, "show", recipe], stdout=subprocess.PIPE, check=True).stdout).body
    bundled = next(ast.literal_eval(each.value) for each in shown if each.targets[0].id == "exts_list")
    pins = {name: f"{name}=={version}" for name, version, *_ in bundled if name not in _NEEDS_A_PATCH}
    _pip(prefix, *(pins.pop(name) for name in ("pip", "setuptools", "wheel")))
    _pip(prefix, *pins.values())


def _pip(python, *arguments):
    command = [python / "bin/python", "-m", "pip", "install", "--quiet", "--no-deps", "--no-build-isolation"]
    subprocess.run([*command, "--no-warn-script-location", *arguments], check=True)


if __name__ == "__main__":
    for arguments in json.loads(sys.argv[1]):
        add(*arguments)
