"""Software that the host has, standing in for a module."""

import os
import re
from collections.abc import Mapping

from buildtool.base.answer_cache import Cache, state_of
from buildtool.base.frozen import Frozen
from buildtool.node.system import package_states, program_on

_PYTHON = "import platform, sys; print(platform.python_version(), sys.base_prefix, sys._base_executable, sep='\\n')"
_QUESTIONS = {
    "autotools": ("autoreconf", "--version"),
    "binutils": ("ld", "--version"),
    "cuda": ("nvcc", "--version"),
    "gcc": ("gcc", "-dumpfullversion"),
    "gcccore": ("gcc", "-dumpfullversion"),
    "go": ("go", "version"),
    "java": ("java", "-version"),
    "openmpi": ("ompi_info", "--version"),
    "perl": ("perl", "-e", "print $^V"),
    "pkgconf": ("pkg-config", "--version"),
    "python": ("python3", "-I", "-c", _PYTHON),
    "r": ("R", "--version"),
    "rust": ("rustc", "--version"),
    "unzip": ("unzip", "-v"),
}
"""How to ask a package for its version, where neither pkg-config nor a program of its name will do."""
_PKG_CONFIG_NAMES = {
    "fftw": "fftw3",
    "fftw.mpi": "fftw3",
    "libreadline": "readline",
    "libxml2": "libxml-2.0",
    "sqlite": "sqlite3",
    "xz": "liblzma",
}


class HostPackage(Frozen):
    name: str
    version: str
    root: str
    program: str = ""


def has_known_probe(name: str) -> bool:
    """Whether bt knows how to ask for a package. For any other, it runs the program of that name."""
    return name.lower() in _QUESTIONS


def version_on_host(name: str, environ: Mapping[str, str], path: str, cache: Cache) -> str:
    """The version of a package on the host, or '' if it has none.

    The answer is cached while the program that gave it is unchanged.
    """

    def ask() -> str:
        found = find_on_host(name, environ, path)
        return found.version if found else ""

    key = name.lower()
    programs = [_QUESTIONS[key][0]] if key in _QUESTIONS else ["pkg-config", key]
    files = [program_on(each, _search_path(key, environ, path)) for each in programs]
    # A script, such as pyenv's, may run another program each time; and only the system's .pc files are watched.
    if any(_is_script(each) for each in files if each) or (
        key not in _QUESTIONS and not _has_plain_pkg_config(environ)
    ):
        return ask()
    return cache.get(("host", name), (*files, *map(state_of, files), *package_states()), ask)


def _is_script(path: str) -> bool:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read(2) == b"#!"
    except PermissionError:
        return False


def _has_plain_pkg_config(environ: Mapping[str, str]) -> bool:
    own = ("/usr/local/lib/pkgconfig", "/usr/local/lib64/pkgconfig", "/usr/local/share/pkgconfig")
    return not (any(name.startswith("PKG_CONFIG") for name in environ) or any(map(os.path.isdir, own)))


def _search_path(key: str, environ: Mapping[str, str], path: str) -> str:
    """The PATH on which to look for a package. CUDA's bin is added, since its installers leave it off."""
    return f"{path}:{environ.get('CUDA_HOME') or '/usr/local/cuda'}/bin" if key == "cuda" else path


def find_on_host(name: str, environ: Mapping[str, str], path: str) -> HostPackage | None:
    import shutil
    import subprocess

    key = name.lower()
    path = _search_path(key, environ, path)

    def ask(program: str, *arguments: str) -> str:
        if not (found := shutil.which(program, path=path)):
            return ""
        env = {**environ, "PATH": path, "LC_ALL": "C"}
        done = subprocess.run([found, *arguments], env=env, cwd="/", stdin=subprocess.DEVNULL, capture_output=True)
        return "" if done.returncode else os.fsdecode(done.stdout or done.stderr).strip()

    if key not in _QUESTIONS:
        for library in (_PKG_CONFIG_NAMES.get(key, key), f"lib{key}"):
            if version := ask("pkg-config", "--modversion", library):
                return HostPackage(name, version, ask("pkg-config", "--variable=prefix", library) or "/usr")
    program, *arguments = _QUESTIONS.get(key, (key, "--version"))
    answer = ask(program, *arguments)
    if not (numbers := re.search(r"(?<=, V)[\d.]+" if key == "cuda" else r"\d+(\.\d+)+", answer)):
        return None
    if key == "python":  # The interpreter itself: not a shim, and not the environment that bt runs in.
        return HostPackage(name, *answer.splitlines())
    found = os.path.realpath(shutil.which(program, path=path) or "")
    root = ask(program, "--print", "sysroot") if key == "rust" else os.path.dirname(os.path.dirname(found))
    return HostPackage(name, numbers[0], root, found)
