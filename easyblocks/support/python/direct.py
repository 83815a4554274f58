"""Install a project or a wheel without starting pip, which takes longer than most builds do."""

import tempfile
from pathlib import Path

from buildtool.build.api import Build, BuildError
from easyblocks.support.python.backend import build_wheel, read_build_system
from easyblocks.support.python.lookups import watching_python
from easyblocks.support.python.names import METADATA_SUFFIXES, normal
from easyblocks.support.python.wheel import install_wheel, open_wheel

_HAS_BDIST_WHEEL = "(python -c 'import setuptools.command.bdist_wheel' || python -c 'import wheel') 2> /dev/null"


def install_directly(build: Build, origin: Path, prefix: Path, *, replacing: bool) -> bool:
    """Install the project or the wheel at `origin`. False means that it turned out to need pip, and nothing is done.

    With `replacing`, it needs pip if the prefix has another copy of the package, since pip is to remove that.
    """
    if replacing and _has_copy(prefix, build.recipe.name):
        return False
    with tempfile.TemporaryDirectory() as scratch:
        path = _built(build, origin, Path(scratch)) if origin.is_dir() else origin
        if not path:
            return False
        with open_wheel(path) as wheel:
            if wheel.needs_pip or (replacing and _has_copy(prefix, wheel.name)):
                return False
            install_wheel(build, wheel, origin, prefix)
    return True


def _built(build: Build, project: Path, into: Path) -> Path | None:
    """None where setuptools cannot make wheels. An older pip then runs `setup.py install`."""
    system = read_build_system(project)
    with watching_python(build):
        try:
            return build_wheel(build, project, system, into)
        except BuildError:
            if system.is_setup_py and not build.run(_HAS_BDIST_WHEEL, check=False).ok:
                return None
            raise


def _has_copy(prefix: Path, name: str) -> bool:
    entries = prefix.glob("lib*/python*/site-packages/*")
    installed = [each.stem for each in entries if each.name.endswith((*METADATA_SUFFIXES, ".egg", ".egg-link"))]
    return any(normal(each.partition("-")[0]) == normal(name) for each in installed)
