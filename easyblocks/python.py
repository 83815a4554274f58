from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from buildtool.build.api import FLAG, OWN_OPTIONS, TEXT, Build, Parameter, version_key
from easyblocks.configuremake import ConfigureMake
from easyblocks.pythonpackage import PythonPackage

_MODULES = {
    "bzip2": "bz2",
    "libffi": "ctypes",
    "libreadline": "readline",
    "ncurses": "curses",
    "OpenSSL": "ssl, _hashlib",
    "SQLite": "sqlite3",
    "Tk": "_tkinter",
    "XZ": "_lzma",
    "zlib": "zlib",
}
"""The modules that each dependency is for. The build passes over a module that it cannot make, and still succeeds."""
_SITECUSTOMIZE = '''"""Add the packages of each prefix in $EBPYTHONPREFIXES, before those of Python itself."""
import os
import site
import sys

if not sys.flags.ignore_environment:
    _site = os.path.join("lib", "python%d.%d" % sys.version_info[:2], "site-packages")
    for _prefix in filter(None, os.environ.get("EBPYTHONPREFIXES", "").split(os.pathsep)):
        site.addsitedir(os.path.join(_prefix, _site))
    _own = os.path.join(getattr(sys, "base_prefix", sys.prefix), _site)
    sys.path.sort(key=lambda path: path == _own)
'''


class EB_Python(ConfigureMake):
    """CPython, with packages as its extensions."""

    parameters: ClassVar = {
        **OWN_OPTIONS,
        **{name: PythonPackage.parameters[name] for name in ("fix_python_shebang_for", "sanity_pip_check")},
        "ebpythonprefixes": Parameter(FLAG, True, "Find packages under the prefixes in `EBPYTHONPREFIXES` too."),
        "install_pip": Parameter(FLAG, True, "Install the pip that comes with it."),
        "optimized": Parameter(FLAG, True, "Build Python 3 with profile feedback."),
        "use_lto": Parameter(FLAG, True, "Build Python 3 with link-time optimisation."),
        "ulimit_unlimited": Parameter(FLAG, False, "Lift the limit on the stack for the build."),
        "patch_ctypes_ld_library_path": Parameter(
            TEXT, None, "No effect: it is for modules without `LD_LIBRARY_PATH`.", affects_install=False
        ),
        "exts_defaultclass": Parameter(TEXT, "PythonPackage", "The easyblock of the extensions."),
    }
    normalises_extension_names = True

    def configure_options(self, build: Build) -> Iterable[str]:
        version = version_key(build.recipe.version)
        yield from ("--enable-shared", f"--with-ensurepip={'upgrade' if build['install_pip'] else 'no'}")
        if build.root("libffi") and version < version_key("3.7"):  # Later ones have no copy of their own.
            yield "--with-system-ffi"
        if version < version_key("3"):
            yield "--enable-unicode=ucs4"  # As the wheels for Linux are built.
            return
        if build["optimized"]:
            yield "--enable-optimizations"
        if build["use_lto"]:
            yield "--with-lto"
        if openssl := build.root("OpenSSL"):
            yield f"--with-openssl={openssl}"

    def compile(self, build: Build) -> None:
        stack = "ulimit -s unlimited && " if build["ulimit_unlimited"] else ""
        build.run(stack + build["build_cmd"], step="build", parallel=True)

    def install(self, build: Build) -> None:
        super().install(build)
        version = build.fill("%(version_major_minor)s")
        names = ["python{}", "python{}-config"]
        if build["install_pip"]:
            names.append("pip{}")
        for name in names:
            build.link(f"bin/{name.format('')}", name.format(version))
        if build["ebpythonprefixes"]:  # Not in site-packages, which a virtual environment would not see.
            (build.prefix / f"lib/python{version}/sitecustomize.py").write_text(_SITECUSTOMIZE)

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        version = build.fill("%(version_major_minor)s")
        return {"files": ["bin/python", "bin/python-config"], "dirs": [f"lib/python{version}/lib-dynload"]}

    def sanity_commands(self, build: Build) -> Iterable[str]:
        yield f"python -B -c 'import sys; print(sys.prefix)' | grep -Fx {build.prefix}"
        if build["install_pip"]:
            yield "python -B -m pip --version"

    def check(self, build: Build) -> None:
        names = {each.name for each in build.recipe.dependencies} - ({"XZ"} if build.recipe.version < "3" else set())
        for dependency in sorted(names & _MODULES.keys()):
            build.run(f"python -B -c 'import {_MODULES[dependency]}'")
