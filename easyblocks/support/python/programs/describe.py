"""Print the fields of an `Interpreter` for this Python."""

import json
import sys
import sysconfig

bases = dict.fromkeys(("base", "platbase", "installed_base", "installed_platbase"), "/")
paths = sysconfig.get_paths("posix_prefix", bases)
if sys.prefix != sys.base_prefix:  # pip has a place of its own for the headers of a virtual environment.
    paths["include"] = f"include/site/python{sys.version_info.major}.{sys.version_info.minor}"
facts = {
    "executable": sys.executable,
    "version": ".".join(map(str, sys.version_info[:3])),
    "cache_tag": sys.implementation.cache_tag,
    "paths": {name: paths[name].lstrip("/") for name in ("purelib", "platlib", "scripts", "data", "include")},
}
sys.stdout.write(json.dumps(facts) + "\n")
