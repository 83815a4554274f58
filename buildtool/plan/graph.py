"""The graph of what is installed: what each install needs, and what stands on it."""

import functools
import re
from collections.abc import Callable, Iterable, Sequence

from buildtool.base.traversal import Edges, closure, reversed_edges
from buildtool.store.installs import Install, find_install, list_modules, read_module_file
from buildtool.store.layout import MODULE_EXTENSIONS, Layout
from buildtool.store.modules.aliases import alias_target
from buildtool.store.outdated_marks import marked_modules


class InstallGraph:
    """The installs of a tree, and what each needs. A receipt is read once, when it is first asked for."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.find: Callable[[str], Install | None] = functools.cache(functools.partial(find_install, layout))

    @functools.cached_property
    def all(self) -> dict[str, Install]:
        found = map(self.find, list_modules(self.layout.software))
        return {install.module: install for install in found if install and not install.is_link_to_another}

    @functools.cached_property
    def marked_outdated(self) -> set[str]:
        return marked_modules(self.layout)

    def runs_with(self, module: str) -> Sequence[str]:
        """The run-time dependencies of an install: the modules that it loads, and those that its files link to."""
        if not (install := self.find(module)):
            return ()
        if receipt := install.receipt:
            return (*receipt.dependencies, *(each for each in receipt.links or () if each not in receipt.dependencies))
        return sorted(filter(self.find, self.named_by(module)))

    def named_by(self, module: str) -> set[str]:
        """The other modules that a module file or an alias names, in whatever statement."""
        text = " ".join(read_module_file(self.layout, module, syntax) for syntax in MODULE_EXTENSIONS)
        words = {alias_target(self.layout, module), *re.split(r'[\s"]', text)} - {module}
        return {each for each in words if re.fullmatch(r"\w[^/]*/\w[^/]*", each)}

    def stood_on(self, module: str) -> Iterable[str]:
        """The modules that were loaded when an install was built.

        Without a fingerprint, they are inferred from what is installed now.
        """
        install = self.find(module)
        if install and install.receipt and install.receipt.fingerprint:
            return (*install.receipt.fingerprint.builds, *self.runs_with(module))
        return closure(self.built_with(module), self.runs_with)

    def standing_on(self, module: str) -> list[str]:
        """The installs whose builds had this one loaded. Those that need it to run come first."""
        users = closure([module], reversed_edges(self.all, self.runs_with))[-2::-1]
        others = (each for each in self.dependents_of([module]) if module in self.stood_on(each))
        return list(dict.fromkeys((*users, *others)))

    def dependents_of(self, modules: Iterable[str], *, with_each_other: bool = False) -> list[str]:
        """The installs that were built with any of `modules`, directly or not, dependencies first.

        The `modules` themselves are left out, unless `with_each_other` is set and they were built with one another.
        """
        starts, users = dict.fromkeys(modules), self._built_on
        reached = reversed(closure((user for module in starts for user in users(module)), users))
        return [module for module in reached if with_each_other or module not in starts]

    @functools.cached_property
    def mentioned(self) -> list[str]:
        """Every install, and all that any was built with, which may have been removed since."""
        return list({*self.all, *(need for module in self.all for need in self.built_with(module))})

    @functools.cached_property
    def _built_on(self) -> Edges:
        return reversed_edges(self.all, self.built_with)

    def built_with(self, module: str) -> Iterable[str]:
        """The run-time and build dependencies of an install."""
        install = self.find(module)
        if not (install and (receipt := install.receipt)):
            return self.runs_with(module)
        indirect = receipt.fingerprint.builds if receipt.fingerprint else ()
        return (*self.runs_with(module), *receipt.builddependencies, *indirect)
