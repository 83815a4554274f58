"""Have pip work out which wheels some requirements take."""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import unquote, urlsplit

from buildtool.base.errors import ExternalError, UsageError

_NEWEST_GLIBC = 28
"""The newest glibc 2.x that a wheel may need: that of Red Hat 8, which clusters still run."""
_PATH_OR_ADDRESS = r"(?i)^\s*\.|[/@:]|\.(zip|tar|tgz|tbz|txz|tlz|gz|bz2|xz|lz|lzma)\s*(\[.*)?$"
"""pip runs the setup.py of what is named in this way, even in a dry run that takes only wheels."""


def pin_wheels(
    requirements: Sequence[str], python: str, architecture: str, environ: Mapping[str, str]
) -> dict[str, str]:
    """The SHA-256 of each wheel that the requirements take, by its file's name."""
    for requirement in requirements:
        if re.search(_PATH_OR_ADDRESS, requirement.partition(";")[0]):
            raise UsageError(f"the requirement '{requirement}' is a path or an address; name a package of the index")
    tags = ["manylinux2014", *(f"manylinux_2_{minor}" for minor in range(17, _NEWEST_GLIBC + 1))]
    with tempfile.TemporaryDirectory() as nowhere:
        command = [sys.executable, "-P", "-m", "pip", "install", "--quiet", "--dry-run", "--report=-"]
        command += ["--ignore-installed", f"--target={nowhere}", "--only-binary=:all:", f"--python-version={python}"]
        command += [*(f"--platform={tag}_{architecture}" for tag in tags), "--", *requirements]
        done = subprocess.run(command, env=environ, stdin=subprocess.DEVNULL, capture_output=True)
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().splitlines()
        raise ExternalError(f"pip finds no wheels for Python {python} on {architecture}: {said[-1] if said else ''}")
    return dict(_pinned(each["download_info"]) for each in json.loads(done.stdout)["install"])


def _pinned(download: Mapping[str, Any]) -> tuple[str, str]:
    filename, archive = unquote(urlsplit(download["url"]).path.rpartition("/")[2]), download.get("archive_info", {})
    algorithm, _, digest = archive.get("hash", "").partition("=")  # Debian 12's pip gives only this older field.
    hashes = archive.get("hashes") or {algorithm: digest}
    if "sha256" not in hashes:
        raise ExternalError(f"pip's index gives no SHA-256 for {filename}; use one that does")
    return filename, hashes["sha256"]
