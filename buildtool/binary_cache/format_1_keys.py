"""The keys under which entries of format 1 stand in a binary cache. A change here would lose them."""

import hashlib
import os
import platform
import re
from pathlib import Path

from buildtool.base.files import sha256
from buildtool.base.redaction import is_secret_name
from buildtool.build.registry import included_files
from buildtool.node.host import find_on_host
from buildtool.node.system import os_name
from buildtool.plan.fingerprint import files_beside
from buildtool.plan.plan import Package, Plan
from buildtool.process.kept_variables import kept_variables
from buildtool.recipes.recipe import Recipe
from buildtool.settings.values import Settings
from buildtool.store.fingerprint import format_1_digests
from buildtool.toolchains.cpu_target import cpu_target
from buildtool.toolchains.flags import cpu_flags

_TAKEN_UNASKED = ("Python", "Perl", "R")
"""Easyblocks take these from the host where no dependency brings them.

They are told from names, and not by asking the easyblocks, so that a change to those leaves stored keys as they are.
"""


def format_1_keys(plan: Plan, settings: Settings, collections: tuple[Path, ...]) -> dict[str, str]:
    """The key of each package that is built whole. A key covers those of its dependencies."""
    of_the_site, keys = _of_the_site(settings), {}
    known: dict[str, object] = {}
    for module, package in plan.packages.items():
        if package.recipe and package.whole_build and not package.resumes:
            if own := _of_the_recipe(package, package.recipe, settings, collections):
                facts = [of_the_site, str(plan.layout.prefix(module)), own, [known[each] for each in package.needs]]
                keys[module] = hashlib.sha256(ascii(facts).encode()).hexdigest()
            known[module] = keys.get(module) or os.urandom(8)
        elif package.action == "build":  # Its tree may have been changed by hand, so what stands on it has no equal.
            known[module] = os.urandom(8)
        elif package.install and (receipt := package.install.receipt):
            known[module] = receipt.key or receipt.id
        else:
            known[module] = (module, (package.host.version, package.host.root) if package.host else None)
    return keys


def _of_the_site(settings: Settings) -> list[object]:
    gcc = find_on_host("GCC", settings.environ, settings.host_path)
    code = [
        *(path for each in settings.include_easyblocks for path in included_files(each)),
        *map(str, filter(None, [settings.hooks])),
    ]
    usual = kept_variables(settings.replace(keep_env=()))
    kept = sorted(
        each for each in kept_variables(settings).items() if each[0] not in usual and not is_secret_name(each[0])
    )
    has_infiniband = any(Path("/sys/class/infiniband").glob("*"))  # Recipes may follow what the node has.
    return [
        os_name(),
        platform.libc_ver(),
        gcc.version if gcc else None,
        has_infiniband,
        settings.rpath,
        settings.resources,
        kept,
        *map(sha256, code),
    ]


def _of_the_recipe(package: Package, recipe: Recipe, settings: Settings, collections: tuple[Path, ...]) -> list[object]:
    """The recipe's part of the key. Empty where a source is not pinned."""
    files = []
    for source, beside in files_beside(recipe, collections):
        if not (beside or source.pinned):
            return []
        files.append(beside or source.checksums or source.git)
    flags = cpu_flags(recipe, settings.optarch)
    text = str(
        [recipe.easyblock, recipe["exts_defaultclass"], recipe["allow_system_deps"], recipe.values.get("components")]
    )
    hosts = [
        find_on_host(each, settings.environ, settings.host_path)
        for each in _TAKEN_UNASKED
        if each != recipe.name and re.search(rf"{each}(\b|[A-Z])", text)
    ]
    return [
        format_1_digests(recipe),
        files,
        flags,
        cpu_target(flags),
        package.capabilities,
        [each.version if each else None for each in hosts],
    ]
