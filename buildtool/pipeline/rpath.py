"""Give every binary an RPATH, through thin wrappers around the linker. A compile that does not link pays nothing."""

import shlex
import shutil
from collections.abc import Mapping
from pathlib import Path

from buildtool.base.files import draft_of

_LINKERS = ("ld", "ld.bfd", "ld.gold", "ld.lld", "ld.mold")
# A static PIE with an RPATH crashes at start, and what links without the C library is firmware or a test of linking.
# A `stubs` directory holds stand-ins for the GPU driver's libraries.
# `@FILE` stands for the arguments in that file, which are quoted as xargs reads them.
_WRAPPER = """#!/bin/sh
paths={paths} previous= hosted= static=
IFS='
'
set -f
look_at() {{
    for argument do
        case $previous$argument in
            @*) look_at $(PATH=/usr/bin:/bin:$PATH xargs printf '%s\\n' 2> /dev/null < "${{argument#@}}"); continue ;;
            --no-dynamic-linker) static=yes ;;
            -lc) hosted=yes ;;
            */stubs | */stubs/* | */../* | */.) ;;
            -L{software}/*) path=$previous$argument; paths=$paths:${{path#-L}} ;;
        esac
        previous=
        [ "$argument" != -L ] || previous=-L
    done
}}
look_at "$@"
[ "$hosted" ] && [ -z "$static" ] || {{ unset LD_RUN_PATH; exec {linker} "$@"; }}
IFS=:
for path in $paths; do set -- "$@" -rpath "$path"; done
exec {linker} "$@" --disable-new-dtags
"""


def with_rpath(env: Mapping[str, str], prefix: Path, software: Path, wrappers: Path) -> dict[str, str]:
    """Write the wrappers, and give the variables that make a build use them."""
    libraries = [each for each in env.get("LD_LIBRARY_PATH", "").split(":") if each and "stubs" not in each.split("/")]
    own = [f"{prefix}/lib", f"{prefix}/lib64", "$ORIGIN", "$ORIGIN/../lib", "$ORIGIN/../lib64"]
    paths = ":".join(dict.fromkeys([*own, *libraries]))
    wrappers.mkdir(exist_ok=True)
    for name in _LINKERS:
        if linker := shutil.which(name, path=env["PATH"]):
            values = {"paths": paths, "linker": linker, "software": str(software)}
            _write(wrappers / name, _WRAPPER.format_map({key: shlex.quote(value) for key, value in values.items()}))
    return {
        "PATH": f"{wrappers}:{env['PATH']}",
        "LD_RUN_PATH": paths,  # For a compiler that calls its linker by a full path.
        "lt_cv_path_LD": "ld",  # libtool would otherwise write the wrapper's path into what it installs.
    }


def _write(wrapper: Path, text: str) -> None:
    """It is replaced in one step, since the build of another extension may be running it."""
    if not (wrapper.exists() and wrapper.read_text() == text):
        with draft_of(wrapper) as draft:
            draft.write_text(text)
            draft.chmod(0o755)
