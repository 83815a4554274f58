"""What is done to a prefix after an easyblock has installed into it."""

import os
import re
from pathlib import Path

from buildtool.pipeline.current_build import CurrentBuild
from buildtool.pipeline.leftovers import mend_leftovers
from buildtool.pipeline.source_steps import apply_patches

_LONGEST_SHEBANG = 1024


def link_library_directories(prefix: Path) -> None:
    """Link `lib` and `lib64` to each other: recipes count on both, whichever the build system chose."""
    for real, other in (("lib", "lib64"), ("lib64", "lib")):
        if (prefix / real).is_dir() and not os.path.lexists(prefix / other):
            (prefix / other).symlink_to(real)


def has_postprocessing(build: CurrentBuild) -> bool:
    patched = any(patch.after_install for patch in build.recipe.patches)
    return bool(patched or build["postinstallcmds"] or build["postinstallmsgs"])


def postprocess(build: CurrentBuild) -> None:
    for command in build["postinstallcmds"]:
        build.run(command)
    apply_patches(build, after_install=True)
    for message in build["postinstallmsgs"] or ():
        build.tell(message)


def fix_shebangs(build: CurrentBuild, host_python: str) -> None:
    """A script on the host's Python names that program: no module puts a `python` on PATH for it."""
    for language in ("bash", "perl", "python"):
        parameter = f"fix_{language}_shebang_for"
        program = host_python if language == "python" and host_python else f"/usr/bin/env {language}"
        shebang = f"#!{program}".encode()
        patterns = build[parameter]
        for pattern in [patterns] if isinstance(patterns, str) else patterns:
            for path in build.prefix.glob(os.path.relpath(build.prefix / pattern, build.prefix)):
                if path.is_file() and not path.is_symlink():
                    _fix(path, language, shebang, add=parameter in build.recipe.values)
    # A bundle has hundreds of parts, so the whole prefix is gone through only for the package itself.
    if (top := build.prefix / "bin" if build.recipe.listed_at else build.prefix).is_dir():
        mend_leftovers(build, top)


def _fix(path: Path, language: str, shebang: bytes, *, add: bool) -> None:
    with open(path, "rb") as file:
        start = file.read(_LONGEST_SHEBANG)
    # pip starts an interpreter whose path is long through sh.
    old = re.match(rb"#!(/bin/sh\n'''exec'.*python.*\n' '''|.*[/ ]%s[\d.]*\b.*)" % language.encode(), start)
    if old and language != "python" and start.startswith(b"#!/bin/sh\n"):
        return
    if (old and old[0] != shebang) or (add and start and not start.startswith(b"#!") and b"\0" not in start):
        mode = path.stat().st_mode
        content = shebang + (path.read_bytes()[old.end() :] if old else b"\n" + path.read_bytes())
        path.chmod(mode | 0o200)
        path.write_bytes(content)
        path.chmod(mode)
