"""What EasyBuild's dry run does with a recipe."""

import gzip
import json
from pathlib import Path

from support.dry_run.stand_ins import JOBS
from support.easybuild import CORPUS, eb
from support.sandbox import sha256

_HERE = Path(__file__).parent
_AT_ONCE = 150
VERSION = sha256(b"".join((_HERE / name).read_bytes() for name in ("hooks.py", "stand_ins.py")))[:12]
"""Answers that were recorded in another way do not count."""


def record(bt, tree, answers, paths):
    """Leave a file in `answers` for each recipe that has none there yet."""
    answers.mkdir(parents=True, exist_ok=True)
    bt.env |= {"DRY_RUN_SUPPORT": str(_HERE), "DRY_RUN_ANSWERS": str(answers), "DRY_RUN_TREE": str(tree)}
    options = [
        *("-x", "--keep-going", f"--hooks={_HERE / 'hooks.py'}", f"--robot-paths={CORPUS}", f"--parallel={JOBS}"),
        *("--ignore-osdeps", "--accept-eula-for=.*", "--cuda-compute-capabilities=8.0", "--output-style=basic"),
        *("--disable-rpath", "--disable-parallel-extensions-install"),
    ]
    lacking = [path for path in paths if not _file(answers, path).exists()]
    while lacking:
        output = eb(bt, *options, *lacking[:_AT_ONCE])
        if failed := [path for path in lacking[:_AT_ONCE] if not _file(answers, path).exists()]:
            _file(answers, failed[0]).write_bytes(gzip.compress(json.dumps({"failure": output[-2000:]}).encode()))
        lacking = [path for path in lacking if not _file(answers, path).exists()]


def read(answers, path):
    return json.loads(gzip.decompress(_file(answers, path).read_bytes()))


def _file(answers, path):
    return answers / f"{path.name}.json.gz"
