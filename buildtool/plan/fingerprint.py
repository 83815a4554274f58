"""The fingerprint that a build would have now."""

import functools
import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from buildtool.base.answer_cache import Cache
from buildtool.base.digest import digest
from buildtool.base.files import sha256
from buildtool.base.traversal import closure
from buildtool.build.registry import Registry
from buildtool.node.host import version_on_host
from buildtool.plan.checks.node_checks import is_built_for_gpus
from buildtool.plan.code_identity import CodeIdentity
from buildtool.plan.plan import Package, Plan
from buildtool.plan.site_templates import declared_capabilities
from buildtool.recipes.dependencies import SYSTEM
from buildtool.recipes.extensions import files_of, patches_of
from buildtool.recipes.inputs import Source
from buildtool.recipes.names import package_of
from buildtool.recipes.recipe import Recipe
from buildtool.settings.values import Settings
from buildtool.sources.source_path import beside_recipe
from buildtool.store.fingerprint import FROM_THE_HOST, Fingerprint, parameter_digests
from buildtool.toolchains.flags import cpu_flags

_GPU_TARGETS = "cuda-compute-capabilities"


class Fingerprints:
    def __init__(self, settings: Settings, easyblocks: Registry, collections: Sequence[Path], cache: Cache) -> None:
        self._settings, self._easyblocks, self._collections = settings, easyblocks, collections
        self._code = CodeIdentity(easyblocks, settings.hooks)
        self._version_on_host = functools.cache(
            lambda name: version_on_host(name, settings.environ, settings.host_path, cache)
        )

    def to_compare(self, recipe: Recipe, prefix: Path, needs: Mapping[str, str], hosts: Iterable[str]) -> Fingerprint:
        """The fingerprint to compare an install with. What cannot be known on this node is left out."""
        settings = {"optarch": cpu_flags(recipe, self._settings.optarch)}
        if files_of(recipe):
            settings |= {"rpath": str(self._settings.rpath), "keep-env": self._kept_env}
        if self._easyblocks.uses_resources(recipe):
            settings["resources"] = ",".join(sorted(self._settings.resources))
        if (declared := declared_capabilities(recipe, self._settings)) and is_built_for_gpus(recipe, needs):
            settings[_GPU_TARGETS] = ",".join(sorted(declared))
        return Fingerprint(
            prefix=str(prefix),
            parameters=parameter_digests(recipe),
            sources={
                source.filename: _pin(source, beside) for source, beside in files_beside(recipe, self._collections)
            },
            code=self._code.of(recipe),
            settings=settings,
            host={name: version for name in hosts if (version := self._version_on_host(name))},
            needs=dict(needs),
            node={},
            builds={},
        )

    def of_plan(self, plan: Plan) -> dict[str, Fingerprint]:
        """The fingerprint of each package that a plan builds, without `builds`, which is not known yet."""
        fingerprints: dict[str, Fingerprint] = {}
        keys: dict[str, str] = {}
        for module, package in plan.packages.items():
            if package.state == "host":
                keys[module] = FROM_THE_HOST
            elif package.recipe and package.action == "build":
                fingerprints[module] = self._to_build(package, package.recipe, plan, keys)
                keys[module] = key_of(package, fingerprints[module])
            else:
                keys[module] = package.install.receipt.key if package.install and package.install.receipt else ""
        return fingerprints

    def _to_build(self, package: Package, recipe: Recipe, plan: Plan, keys: Mapping[str, str]) -> Fingerprint:
        from buildtool.toolchains.cpu_target import cpu_target

        needs = {module: keys[module] for module in package.needs}
        fingerprint = self.to_compare(
            recipe, plan.layout.prefix(package.module), needs, self._hosts(package, recipe, plan)
        )
        gpus = ",".join(sorted(package.capabilities))
        settings = {_GPU_TARGETS: gpus} if is_built_for_gpus(recipe, needs) else {}
        node = {"cpu": cpu_target(fingerprint.settings["optarch"]), "gpus": gpus, **self._node}
        return fingerprint.replace(settings=fingerprint.settings | settings, node=node)

    def _hosts(self, package: Package, recipe: Recipe, plan: Plan) -> Iterator[str]:
        yield from (package_of(module) for module in package.needs if plan.packages[module].state == "host")
        if recipe.toolchain == SYSTEM and self._easyblocks.compiles(recipe):
            yield "GCC"
        if unasked := self._easyblocks.from_host(recipe):
            modules = closure(package.needs, plan.runs_with)
            brought = {package_of(each) for each in modules if not (each in plan.packages and plan.packages[each].host)}
            yield from (name for name in unasked if name not in brought)

    @functools.cached_property
    def _node(self) -> dict[str, str]:
        import platform

        from buildtool.node.system import os_name

        return {
            "os": os_name(),
            "libc": " ".join(platform.libc_ver()),
            "architecture": os.uname().machine,
            "compiler": self._version_on_host("GCC"),
            "infiniband": str(any(Path("/sys/class/infiniband").glob("*"))),  # Recipes may follow what the node has.
        }

    @functools.cached_property
    def _kept_env(self) -> str:
        """A digest of the keep-env variables.

        Secrets and proxies are left out, since they do not affect what is built.
        """
        if not self._settings.keep_env:
            return ""
        from buildtool.base.redaction import is_secret_name

        kept = self._settings.kept_env
        shaping = sorted(name for name in kept if not (is_secret_name(name) or name.lower().endswith("_proxy")))
        return digest([(name, kept[name]) for name in shaping]) if shaping else ""


def key_of(package: Package, fingerprint: Fingerprint) -> str:
    """A package's binary cache key.

    It is empty unless the package is built in one go, since a resumed tree may have been edited.
    """
    return fingerprint.key if package.whole_build and not package.resumes else ""


def files_beside(recipe: Recipe, collections: Sequence[Path]) -> Iterator[tuple[Source, str]]:
    """Yield each file of a recipe with its present checksum if it is a patch kept with the recipes, or else ''."""
    patches: Collection[Source] = set(patches_of(recipe))
    for source in files_of(recipe):
        beside = source in patches and beside_recipe(source, recipe.path, collections)
        yield source, sha256(beside) if beside else ""


def _pin(source: Source, beside: str) -> str:
    if beside or source.checksums:
        return beside or " ".join(source.checksums)
    return f"commit {source.git.commit}" if source.git and source.git.commit else ""
