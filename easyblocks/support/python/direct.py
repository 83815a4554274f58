"""Install a project or a wheel without starting pip, which takes longer than most builds do."""

import tempfile
from pathlib import Path

from buildtool.build.api import Build, BuildError
from easyblocks.support.python.backend import build_wheel, read_build_system
from easyblocks.support.python.wheel import install_wheel, open_wheel

_HAS_BDIST_WHEEL = "(python -c 'import setuptools.command.bdist_wheel' || python -c 'import wheel') 2> /dev/null"


def install_directly(build: Build, origin: Path, prefix: Path) -> bool:
    """Install the project or the wheel at `origin`. False means that it turned out to need pip, and nothing is done."""
    with tempfile.TemporaryDirectory() as scratch:
        path = origin
        if origin.is_dir():
            system = read_build_system(origin)
            try:
                path = build_wheel(build, origin, system, Path(scratch))
            except BuildError:
                if system.is_setup_py and not build.run(_HAS_BDIST_WHEEL, check=False).ok:
                    return False  # An older pip then runs `setup.py install`.
                raise
        with open_wheel(path) as wheel:
            if wheel.needs_pip:
                return False
            install_wheel(build, wheel, origin, prefix)
    return True
