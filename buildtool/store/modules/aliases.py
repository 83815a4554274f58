"""Second names of modules, such as Java/17 for Java/17.0.15. They stand in a `.modulerc` file that others share."""

import fcntl
import re

from buildtool.base.files import write_whole
from buildtool.store.layout import MODULE_EXTENSIONS, OWN, Layout

_FIRST_LINES = {"Lua": "", "Tcl": "#%Module\n"}
_LINES = {"Lua": 'module_version("{}", "{}")', "Tcl": "module-version {} {}"}


def alias_target(layout: Layout, module: str) -> str:
    """The module that this one is a second name for, or nothing. Lmod reads the Lua file if there is one."""
    for syntax in MODULE_EXTENSIONS:
        if (path := layout.alias_file(module, syntax)).is_file():
            found = _pattern(layout, module).search(path.read_text(errors="surrogateescape"))
            return found[1] if found else ""
    return ""


def set_alias(layout: Layout, module: str, target: str, syntax: str) -> None:
    """Make a module a second name for the target. An empty target removes the alias."""
    own = layout.of(module).software / OWN
    own.mkdir(parents=True, exist_ok=True)
    with open(own / "aliases.lock", "w") as lock:
        fcntl.lockf(lock, fcntl.LOCK_EX)
        files = {each: layout.alias_file(module, each) for each in MODULE_EXTENSIONS}
        existing = [each for each, path in files.items() if path.exists()]
        if target and not existing:  # Only then, since a new Lua file would hide the aliases in a Tcl one.
            write_whole(files[syntax], _FIRST_LINES[syntax])
            existing = [syntax]
        for each in existing:
            text = files[each].read_text(errors="surrogateescape")
            lines = [line for line in text.splitlines() if not _pattern(layout, module).search(line)]
            if target:
                lines.append(_LINES[each].format(target, _version(layout, module)))
            write_whole(files[each], "".join(f"{line}\n" for line in lines))


def _version(layout: Layout, module: str) -> str:
    return layout.module_file(module, "Tcl").name


def _pattern(layout: Layout, module: str) -> re.Pattern[str]:
    version = re.escape(_version(layout, module))
    return re.compile(rf'^\s*module[-_]version[ (]"?([^\s",]+)"?,? +"?{version}"?\)?\s*$', re.MULTILINE)
