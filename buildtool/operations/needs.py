"""Find every install that contains or depends on some software, for example after a security advisory."""

import re
from collections.abc import Iterable, Iterator

from buildtool.base.errors import UsageError
from buildtool.operations.workspace import Workspace
from buildtool.plan.graph import InstallGraph
from buildtool.recipes.names import package_of, readings
from buildtool.store.installs import Install
from buildtool.store.receipt import Receipt

_ARCHIVE = re.compile(r"(.+?)[-_]v?(\d[\w.+]*?)(?:-.*|\.tar\b.*|\.t[gbx]z2?|\.zip)")


class Wanted:
    """A name in any letter case, perhaps with a version or the start of one: zlib, zlib/1.3, zlib-1.3.1."""

    def __init__(self, query: str) -> None:
        self._readings = [(_plain(name), version) for name, version in readings(query) if name]
        if not self._readings:
            raise UsageError("--needs takes a name, as in: bt list --needs OpenSSL")

    def matches(self, name: str, version: str) -> bool:
        """Whether a package matches the query. An unknown version counts as a match."""
        name = _plain(name)
        return any(
            name == wanted
            and (not start or not version or re.match(rf"{re.escape(start)}(?![a-z0-9])", version.lower()))
            for wanted, start in self._readings
        )

    def matches_module(self, module: str) -> bool:
        return self.matches(*module.partition("/")[::2])

    def may_be_in(self, text: str) -> bool:
        """Whether a wanted name occurs in the text. This cheap test spares most installs the exact one."""
        text = _plain(text)
        return any(name in text for name, _ in self._readings)


def _plain(name: str) -> str:
    """The name in lower case, with '_' and '.' as '-', since Python packages are spelt with any of them."""
    return name.lower().replace("_", "-").replace(".", "-")


def who_needs(workspace: Workspace, installs: InstallGraph, query: str) -> dict[str, str]:
    """The installs that contain or depend on the queried software, each with the reason."""
    wanted = Wanted(query)
    holders = {}
    for module, install in installs.all.items():
        if install.receipt and not wanted.matches_module(module):
            holders[module] = "; ".join(_how_it_holds(install, install.receipt, wanted, workspace))
    holders = {module: how for module, how in holders.items() if how}
    named = [module for module in installs.mentioned if wanted.matches_module(module)]
    found, reached = dict(holders), {*named, *holders}
    for module in installs.dependents_of([*named, *holders], with_each_other=True):
        running = next((each for each in installs.runs_with(module) if each in reached), "")
        building = next((each for each in installs.built_with(module) if each in reached), "")
        found.setdefault(module, f"needs {running}" if running else f"was built with {building}")
        reached.add(module)
    return found


def _how_it_holds(install: Install, receipt: Receipt, wanted: Wanted, workspace: Workspace) -> Iterator[str]:
    parts = [each for each in _parts(install, receipt, workspace) if wanted.matches_module(each.partition(" ")[2])]
    yield from (f"has the {part}" for part in parts)
    if not parts and wanted.may_be_in(" ".join(receipt.sources)):
        for filename in receipt.sources:
            if (found := _ARCHIVE.fullmatch(filename)) and wanted.matches(found[1], found[2]):
                yield f"was built from {filename}"
    for verb, hosts in (("uses", receipt.host), ("was built with", receipt.build_host)):
        yield from (
            f"{verb} the host's {each.name} {each.version}" for each in hosts if wanted.matches(each.name, each.version)
        )
    names = (package_of(each) for each in receipt.left_out)
    yield from (f"leaves {name} to the host" for name in names if wanted.matches(name, ""))
    for library in receipt.host_libraries:
        stem = library.partition(".so")[0]
        if any(wanted.matches(name, "") for name in (library, stem, stem.removeprefix("lib"))):
            yield f"links to the host's {library}"


def _parts(install: Install, receipt: Receipt, workspace: Workspace) -> Iterable[str]:
    if receipt.parts is not None:
        return receipt.parts
    if "components" in receipt.parameters:  # Format 1 names only extensions.
        from buildtool.plan.installed_recipes import kept_recipe
        from buildtool.recipes.extensions import parts_in_words

        try:
            return parts_in_words(kept_recipe(workspace.catalog, install))
        except UsageError:
            pass  # Its sources still tell of its components.
    return [f"extension {entry.split()[0]}" for entry in receipt.extensions]
