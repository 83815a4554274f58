"""One run: a plan, what to do with it, and under which settings."""

from functools import cached_property
from pathlib import Path
from typing import Literal

from buildtool.base.answer_cache import Cache
from buildtool.base.frozen import Frozen
from buildtool.base.redaction import Secrets
from buildtool.binary_cache.format_1_keys import format_1_keys
from buildtool.build.registry import Registry
from buildtool.plan.fingerprint import Fingerprints, key_of
from buildtool.plan.plan import Package, Plan
from buildtool.settings.values import Settings
from buildtool.store.fingerprint import Fingerprint
from buildtool.store.layout import Layout

Goal = Literal["install", "fetch", "test"]


class Run(Frozen):
    id: str
    goal: Goal
    plan: Plan
    settings: Settings
    registry: Registry
    collections: tuple[Path, ...]
    secrets: Secrets
    keep_going: bool

    @property
    def todo(self) -> list[Package]:
        packages = self.plan.packages.values()
        if self.goal == "install":
            return [package for package in packages if package.action != "none"]
        return [each for each in packages if each.named or (self.goal == "fetch" and each.action == "build")]

    @cached_property
    def layout(self) -> Layout:
        throwaway = frozenset(module for module, package in self.plan.packages.items() if package.throwaway)
        root = self.settings.buildpath / f"throwaway-{self.id}"
        return self.plan.layout._replace(throwaway=throwaway, throwaway_root=root)

    @cached_property
    def fingerprints(self) -> dict[str, Fingerprint]:
        if self.goal != "install":
            return {}
        fingerprints = Fingerprints(self.settings, self.registry, self.collections, Cache())
        return fingerprints.of_plan(self.plan._replace(layout=self.layout))

    def cache_keys(self, package: Package) -> list[str]:
        """The keys under which a binary cache may have the package's build."""
        fingerprint = self.fingerprints.get(package.module)
        if not (self.settings.binary_cache and fingerprint) or not package.whole_build or package.whole_build.anew:
            return []
        return list(filter(None, (key_of(package, fingerprint), self._format_1_keys.get(package.module))))

    @cached_property
    def _format_1_keys(self) -> dict[str, str]:
        return format_1_keys(self.plan._replace(layout=self.layout), self.settings, self.collections)

    def log(self, module: str) -> Path:
        return self.settings.logs / module / f"{self.id}.log"
