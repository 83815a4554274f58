"""The real EasyBuild, as a black box, and its public recipes."""

import os
import subprocess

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
    """Run `eb` on the sandbox's prefix. It tries outside hosts, so it gets no network."""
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
    command = ["unshare", "-cn" if os.getuid() else "-n", EASYBUILD / "bin/eb", *map(str, arguments)]
    done = subprocess.run(command, env=env, cwd=bt.cwd, capture_output=True, text=True)
    assert done.returncode == 0 or "-x" in arguments, done.stdout[-3000:] + done.stderr[-3000:]
    return done.stdout
