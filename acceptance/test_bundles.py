"""Bundles of real packages give the same tree whether their extensions are built side by side or one after another."""

import gzip
import hashlib
import os
import re
import shutil
import subprocess
import sys

import pytest
from support import real_bundles
from support.sandbox import PROGRAMS

ONE_AFTER_ANOTHER = "def before_step(step, build):\n    pass\n"
"""With step hooks, every extension is built in the prefix, in its turn, and is not watched."""
THROUGH_PIP = "def before_step(step, build):\n    build.env['PIP_QUIET'] = '0'\n"
CHOOSY = {
    "setup.py": """from setuptools import setup
try:
    modules = __import__("Cython.Build").Build.cythonize("choosy/speedups.pyx")
except ImportError:
    modules = []
setup(name="choosy", packages=["choosy"], ext_modules=modules)""",
    "pyproject.toml": "[tool.setuptools_scm]\nfallback_version = '4.2'",
    "choosy/__init__.py": "",
    "choosy/speedups.pyx": "def answer(): return 42",
}


@pytest.fixture(autouse=True)
def _real_tools(bt):
    bt.env["BT_SOURCEPATH"] = f"{bt.sources}:{real_bundles.DOWNLOADS}"
    bt.env |= {"PATH": f"{real_bundles.programs(bt.top / 'bin')}:/usr/bin:/bin", "BT_PARALLEL": "8"}


def without_times(data):
    return re.sub(rb"\d{4}-\d\d-\d\d \d\d:\d\d:\d\d", b"", data)


def content(path):
    """A file's bytes, without the time of the build."""
    data = path.read_bytes()
    if path.suffix == ".pyc":
        source = path.parent.parent / f"{path.name.rsplit('.', 2)[0]}.py"
        # Those of scripts are never used, and their first lines are changed after the install.
        assert source.parent.name == "bin" or int.from_bytes(data[8:12], "little") == int(source.stat().st_mtime)
        return data[:8] + data[12:]
    if path.suffix == ".rds" and data.startswith(b"\x1f\x8b"):
        return without_times(gzip.decompress(data))
    return without_times(data)


def tree(top, read=content):
    found = {}
    for path in top.rglob("*"):
        if ".bt" in path.relative_to(top).parts:
            continue
        if path.is_symlink():
            facts = os.readlink(path)
        else:
            facts = oct(path.stat().st_mode), path.is_file() and hashlib.sha256(read(path)).hexdigest()
        found[str(path.relative_to(top))] = facts
    return found


def differences(one, other):
    return sorted(path for path in one.keys() | other.keys() if one.get(path) != other.get(path))


def build(bt, recipe, hooks=None, read=content):
    """Build a bundle from nothing. Give its tree and its log, and keep a copy for whoever looks into a failure."""
    options = []
    if hooks:
        (bt.top / "hooks.py").write_text(hooks)
        options = [f"--hooks={bt.top / 'hooks.py'}"]
    module = bt.json("install", recipe, "--rebuild", *options)["entries"][0]["outcome"]["module"]
    shutil.copytree(bt.software(module), bt.top / f"tree-{len(list(bt.top.glob('tree-*')))}", symlinks=True)
    return tree(bt.software(module), read), bt("log", module).stdout


@pytest.mark.parametrize("bundle", [real_bundles.python_bundle, real_bundles.r_bundle, real_bundles.perl_bundle])
def test_side_by_side_gives_the_tree_of_one_after_another(bt, bundle):
    recipe = bundle(bt.cwd)
    side_by_side, log = build(bt, recipe)
    in_order, _ = build(bt, recipe, ONE_AFTER_ANOTHER)
    assert len(in_order) > 1000
    assert differences(side_by_side, in_order) == []
    assert log.count("will be built in the prefix") <= 3


def test_a_python_bundle_has_the_files_that_pip_gives(bt):
    def read(path):
        if path.name == "RECORD":
            return b"\n".join(sorted(line.partition(b",")[0] for line in path.read_bytes().splitlines()))
        if path.name == "WHEEL":  # Under pip, setuptools takes the version of an in-tree back end for its own.
            return re.sub(rb"Generator: .*", b"", path.read_bytes())
        if path.parent.name == "bin":  # Each version of pip words its launchers differently.
            return path.read_bytes().partition(b"\n")[0]
        # Python writes the same code differently, depending on what the compiling process has loaded.
        return b"" if path.name == "INSTALLER" else content(path)[: 12 if path.suffix == ".pyc" else None]

    recipe = real_bundles.python_bundle(bt.cwd)
    direct, log = build(bt, recipe, read=read)
    through_pip, log_of_pip = build(bt, recipe, THROUGH_PIP, read)
    assert (log.count("pip install"), log_of_pip.count("Successfully installed")) == (0, 30)
    assert differences(direct, through_pip) == []


def test_a_python_bundle_with_one_package_changed_is_as_if_built_from_nothing(bt):
    bt("install", real_bundles.python_bundle(bt.cwd))
    recipe = real_bundles.python_bundle(bt.cwd, changed=True)
    done = bt("install", recipe)
    assert "reused 29 of 30" in done.stdout + done.stderr
    assert differences(tree(bt.software("real-Python/1")), build(bt, recipe, ONE_AFTER_ANOTHER)[0]) == []


@pytest.mark.parametrize("tools_come_first", [True, False])
def test_a_package_uses_cython_and_setuptools_scm_only_if_they_are_listed_before_it(bt, tools_come_first):
    """It declares neither, and without them it quietly has no compiled module and the version 0.0.0."""
    tools = []
    for name, version, module in (("cython", "3.1.2", "Cython"), ("setuptools_scm", "8.3.1", "setuptools_scm")):
        download = "download", "--quiet", "--no-deps", "--platform=any", "--only-binary=:all:", f"--dest={bt.sources}"
        subprocess.run([sys.executable, "-m", "pip", *download, f"{name}=={version}"], check=True)
        wheel = bt.sources / f"{name}-{version}-py3-none-any.whl"
        checksum = hashlib.sha256(wheel.read_bytes()).hexdigest()
        tools.append((name, version, {"source_tmpl": wheel.name, "checksums": [checksum], "modulename": module}))
    choosy = "choosy", "4.2", bt.source("choosy-4.2.tar.gz", CHOOSY)
    extensions = [*tools, choosy] if tools_come_first else [choosy, *tools]
    bt("install", bt.recipe(easyblock="PythonBundle", exts_list=extensions, unversioned_packages=["choosy"]))
    site = next(bt.software("demo/1.0/lib").glob("python*/site-packages"))
    assert bool(list(site.glob("choosy/speedups.*.so"))) == tools_come_first
    assert (site / f"choosy-{'4.2' if tools_come_first else '0.0.0'}.dist-info").is_dir()


def test_an_r_package_compiles_against_headers_that_are_not_in_the_prefix_yet(bt):
    def package(name, files, fields=""):
        about = f"Package: {name}\nVersion: 1.0\nTitle: T\nDescription: D.\nLicense: MIT\nAuthor: A\n"
        about += f"Maintainer: A <a@example.org>\n{fields}"
        return name, "1.0", bt.source(f"{name}_1.0.tar.gz", {"DESCRIPTION": about, "NAMESPACE": "", **files})

    code = {
        "configure": f"#!/bin/sh\necho once >> {bt.top}/attempts\n",
        "src/user.c": "#include <where.h>\nconst char *place(void) { return where(); }\n",
    }
    extensions = [
        package("slow", {"configure": f"#!/bin/sh\nuntil test -e {bt.top}/attempts; do sleep 0.1; done\n"}),
        package("headers", {"inst/include/where.h": "static const char *where(void) { return __FILE__; }\n"}),
        package("user", code, "LinkingTo: headers\n"),
    ]
    bt.env["PATH"] += f":{PROGRAMS.parent / 'tools/bin'}"  # The compiler that this R was built for.
    bt("install", bt.recipe(exts_list=extensions, exts_defaultclass="RPackage"))
    header = bt.software("demo/1.0/headers/include/where.h")
    assert os.fsencode(header) in bt.software("demo/1.0/user/libs/user.so").read_bytes()
    assert (bt.top / "attempts").read_text() == "once\n"
