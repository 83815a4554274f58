"""What identifies the code that builds a package: its easyblocks, and the site's hooks."""

import functools
import sys
from pathlib import Path

from buildtool.build.api import EasyBlock
from buildtool.build.registry import Registry
from buildtool.recipes.recipe import Recipe


class CodeIdentity:
    def __init__(self, registry: Registry, hooks: Path | None) -> None:
        self._registry, self._hooks = registry, hooks
        self._code_of_block: dict[type[EasyBlock], str] = {}

    def of(self, recipe: Recipe) -> dict[str, str]:
        """The revision or digest of a recipe's easyblocks and of the hooks, by the names that messages use."""
        code = {"the hooks": self._code_of_hooks}
        for block in self._registry.blocks_of(recipe):
            if block not in self._code_of_block:
                self._code_of_block[block] = self._identify(block)
            code[f"the easyblock {block.__name__}"] = self._code_of_block[block]
        return code

    def _identify(self, block: type[EasyBlock]) -> str:
        """The summed revisions of an easyblock's classes that ship with bt, and a digest of the site's classes."""
        classes = [each for each in block.__mro__ if each.__module__.partition(".")[0] not in sys.stdlib_module_names]
        shipped = [each for each in classes if each.__module__.partition(".")[0] in ("easyblocks", "buildtool")]
        revision = str(sum(vars(each).get("revision", 0) for each in shipped))
        if shipped == classes:
            return revision
        from buildtool.build.site_code import digest_of_code

        files = (sys.modules[each.__module__].__file__ for each in classes if each not in shipped)
        return f"{revision} {digest_of_code(filter(None, files))}"

    @functools.cached_property
    def _code_of_hooks(self) -> str:
        """A digest of the hooks file.

        It is empty if `on_parse` is the only hook, whose effect shows in the parameters.
        """
        if not self._hooks:
            return ""
        from buildtool.build.site_code import digest_of_code
        from buildtool.hooks.loading import load_hooks

        return digest_of_code([str(self._hooks)]) if load_hooks(self._hooks).keys() - {"on_parse"} else ""
