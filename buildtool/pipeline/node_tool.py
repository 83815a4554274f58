"""Put `node-resources` into an install."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import buildtool

_MODULES = (
    "__init__",
    "base/__init__",
    "base/frozen",
    *(f"node/{each}" for each in ("__init__", "allowance", "gpus", "launching", "quantities", "resources")),
)
_MAIN = """import pathlib, sys
from buildtool.node.launching import main
sys.exit(main(pathlib.Path(__file__).parent))
"""


def install_node_tool(prefix: Path, python: str, declared: Mapping[str, Any]) -> None:
    import pynvml

    home = prefix / "libexec" / "node-resources"
    for module in _MODULES:
        (home / "buildtool" / module).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(Path(buildtool.__path__[0], f"{module}.py"), home / "buildtool" / f"{module}.py")
    shutil.copyfile(pynvml.__file__, home / "pynvml.py")
    (home / "__main__.py").write_text(_MAIN)
    (home / "declared.json").write_text(json.dumps(declared))
    run = f"#!/bin/sh\nexec {python} -I -B {home}"
    scripts = {prefix / "bin" / "node-resources": f'{run} "$@"\n'}
    scripts |= {home / "discover" / name: f"{run} discover {name}\n" for name in ("gpu", "fpga", "standin", *declared)}
    for path, text in scripts.items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)
