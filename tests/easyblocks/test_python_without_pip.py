"""A Python package that is built through its back end, and whose wheel is installed directly."""

import csv
import io
import os
import re
import zipfile

import pytest
from support.sandbox import sha256

RICH = {
    "setup.py": """from setuptools import Extension, setup
setup(name='Rich_Demo', version='1.0', packages=['demo'], scripts=['tool.py', 'plain'], headers=['demo.h'],
      ext_modules=[Extension('demo.fast', ['fast.c'])], data_files=[('share/demo', ['notes.txt', 'sample.py'])],
      entry_points={'console_scripts': ['greet=demo:Main.run'], 'gui_scripts': ['window=demo:Main.run']})""",
    "demo/__init__.py": "class Main:\n    def run(): print('hello')",
    "demo/template.py": "this is {{ not Python",
    "tool.py": "#!/usr/bin/python\nprint('tool')",
    "plain": "#!/bin/sh\necho plain",
    "demo.h": "int demo;",
    "fast.c": "int fast;",
    "notes.txt": "notes",
    "sample.py": "x = 1",
}
PLAIN = {
    "setup.py": "from setuptools import setup\nsetup(name='demo', version='1.0', py_modules=['demo'])",
    "demo.py": "",
}
OWN_BACKEND = "[build-system]\nrequires = []\nbuild-backend = 'backend'\nbackend-path = ['.']"
WHEEL = {
    "demo.py": "def main(): print('hello')",
    "Demo-1.0.data/scripts/greet": "#!/bin/sh\necho outdated",
    "Demo-1.0.data/scripts/other": "#!python\nprint('other')",
    "Demo-1.0.data/data/share/notes": "notes",
    "Demo-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: Demo\nVersion: 1.0\n",
    "Demo-1.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "Demo-1.0.dist-info/entry_points.txt": "[console_scripts]\ngreet = demo:main\n",
    "Demo-1.0.dist-info/RECORD": "",
}


@pytest.fixture(autouse=True)
def _tools(bt):
    bt.with_tools()


def project(bt, files):
    return bt.source("demo-1.0.tar.gz", files)


def wheel(bt, files, name="demo-1.0-py3-none-any.whl"):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for path, text in files.items():
            archive.writestr(path, text)
    (bt.sources / name).write_bytes(buffer.getvalue())
    return {"sources": [name], "checksums": [sha256(buffer.getvalue())]}


def install(bt, source, *options, status=0, **parameters):
    return bt("install", bt.recipe(easyblock="PythonPackage", **source, **parameters), *options, status=status)


def installers(bt):
    return [path.read_text().strip() for path in sorted(bt.software("demo/1.0/lib").glob("*/*/*/INSTALLER"))]


def described(path):
    """What must be the same whoever installed the file."""
    data = path.read_bytes()
    if path.suffix == ".pyc":
        is_current = int.from_bytes(data[8:12], "little") == int(source_of(path).stat().st_mtime)
        # That of a script is never used, and the script's first line is changed after the install.
        is_current |= source_of(path).parent.name == "bin"
        return data[:8], is_current, os.path.normpath(re.search(r"/[\w/.-]+\.py", data.decode("latin1"))[0])
    if path.name == "RECORD":
        return sorted(row[0] for row in csv.reader(data.decode().splitlines()))
    if path.name in ("greet", "window"):  # Each version of pip words its launchers differently.
        return data.splitlines()[0]
    return None if path.suffix == ".so" or path.name in ("INSTALLER", "direct_url.json") else data


def source_of(bytecode):
    return bytecode.parent.parent / f"{bytecode.name.partition('.')[0]}.py"


def tree(bt):
    top = bt.software("demo/1.0")
    files = [path for path in top.rglob("*") if path.is_file() and ".bt" not in path.parts]
    return {str(path.relative_to(top)): (path.stat().st_mode, described(path)) for path in files}


@pytest.mark.parametrize(("make", "files"), [(project, RICH), (wheel, WHEEL)])
def test_the_tree_is_the_one_that_pip_gives(bt, make, files):
    install(bt, make(bt, files))
    direct = tree(bt)
    assert installers(bt) == ["bt"]
    assert bt.shell("module load demo; greet") == "hello\n"
    install(bt, make(bt, files), "--rebuild", installopts="--quiet")
    assert installers(bt) == ["pip"]
    assert direct == tree(bt)


def test_a_later_version_replaces_an_earlier_one_in_pythons_own_prefix(bt):
    def entry(version, module):
        setup = f"from setuptools import setup\nsetup(name='part', version='{version}', py_modules=['{module}'])"
        source = bt.source(f"part-{version}.tar.gz", {"setup.py": setup, f"{module}.py": ""})
        return "part", version, {**source, "modulename": "new"}

    extensions = [entry("1.0", "old"), entry("2.0", "new")]
    python = {**bt.source("empty.tar.gz", {"README": ""}), "exts_defaultclass": "PythonPackage"}
    python["install_cmd"] = "python3 -m venv --system-site-packages --without-pip %(installdir)s"
    bt("install", bt.recipe("Python", "3.12.0", easyblock="Binary", exts_list=extensions, **python))
    found = [path.name for path in bt.software("Python/3.12.0/lib").glob("*/site-packages/**/*") if path.is_file()]
    assert [name for name in found if name.startswith(("old", "METADATA"))] == ["METADATA"]
    assert "new.py" in found


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"setup.py": "import absent"}, "No module named 'absent'"),
        ({"pyproject.toml": "[build-system]\nrequires = ['flit']\nbuild-backend = 'flit.api'"}, "module named 'flit'"),
        ({"pyproject.toml": "[build-system"}, "pyproject.toml is not valid TOML"),
        ({"pyproject.toml": "[build-system]\nrequires = 'flit'"}, "lists of texts"),
        ({"pyproject.toml": OWN_BACKEND.replace("'.'", "'..'")}, "inside source tree"),
        ({"pyproject.toml": OWN_BACKEND, "backend.py": "raise SystemExit(0)"}, "ended without making a wheel"),
        ({"README": ""}, "neither pyproject.toml nor setup.py"),
        ({**PLAIN, "setup.cfg": "[options]\npython_requires = <3"}, "requires Python <3, and this is Python 3.12"),
    ],
)
def test_a_build_that_fails_quotes_its_cause(bt, files, cause):
    assert cause in install(bt, project(bt, files), status=1).stderr


def test_a_wheel_cannot_write_outside_the_prefix(bt):
    message = install(bt, wheel(bt, {**WHEEL, "../../../../escaped": ""}), status=1).stderr
    assert "demo-1.0-py3-none-any.whl is not a valid wheel" in message
    assert not list(bt.top.rglob("escaped"))


def test_a_wheel_of_another_platform_is_refused(bt):
    assert "not a supported wheel" in install(bt, wheel(bt, WHEEL, "demo-1.0-py3-none-win32.whl"), status=1).stderr
