"""One run: a plan, what to do with it, and under which settings."""

from functools import cached_property
from pathlib import Path
from typing import Literal

from buildtool.build.bincache_keys import cache_keys
from buildtool.build.registry import Registry
from buildtool.frozen import Frozen
from buildtool.plan.plan import Package, Plan
from buildtool.secrets import Secrets
from buildtool.settings import Settings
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
    def keys(self) -> dict[str, str]:
        plan = self.plan._replace(layout=self.layout)
        return cache_keys(plan, self.settings, self.collections) if self.goal == "install" else {}

    def may_restore(self, package: Package) -> bool:
        return bool(self.settings.binary_cache and package.module in self.keys and not package.anew)

    def log(self, module: str) -> Path:
        return self.settings.logs / module / f"{self.id}.log"
