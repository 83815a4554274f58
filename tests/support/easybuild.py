"""The real EasyBuild, as a black box, and its public recipes."""

import os
import subprocess
from pathlib import Path

from support.sandbox import PROGRAMS

EASYBUILD = PROGRAMS.parent / "easybuild"
CORPUS = EASYBUILD / "easybuild" / "easyconfigs"
_NO_DOWNLOAD = """
def start_hook():
    from easybuild.easyblocks.generic import configuremake
    configuremake.obtain_config_guess = lambda *a, **k: None
"""


def public(name):
    return next(CORPUS.glob(f"{name[0].lower() if name[0].isalpha() else '0'}/*/{name}"))


def eb(bt, *arguments):
    """Run `eb` on the sandbox's prefix."""
    done = _run(bt, [EASYBUILD / "bin/eb", *arguments])
    assert done.returncode == 0 or "-x" in arguments, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout


def in_easybuild(bt, program, *arguments, text=""):
    """Run a program of in_easybuild/ with EasyBuild's Python, and give it `text` as its input."""
    done = _run(bt, [EASYBUILD / "bin/python", Path(__file__).with_name("in_easybuild") / program, *arguments], text)
    assert done.returncode == 0, done.stderr[-3000:]
    return done.stdout


def _run(bt, command, text=None):
    """EasyBuild tries outside hosts, so it gets no network."""
    (bt.top / "eb-hooks.py").write_text(_NO_DOWNLOAD)
    env = {
        **bt.env,
        "PATH": f"{PROGRAMS}:{bt.env['PATH']}",
        "EB_PYTHON": str(EASYBUILD / "bin/python"),
        "EASYBUILD_PREFIX": str(bt.prefix),
        "EASYBUILD_TMPDIR": str(bt.top),
        "EASYBUILD_HOOKS": str(bt.top / "eb-hooks.py"),
        "EASYBUILD_ALLOW_USE_AS_ROOT_AND_ACCEPT_CONSEQUENCES": "1",
    }
    command = ["unshare", "-cn" if os.getuid() else "-n", *map(str, command)]
    return subprocess.run(command, env=env, cwd=bt.cwd, input=text, capture_output=True, text=True)
