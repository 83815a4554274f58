"""The environment of a build: an allow-list of the user's variables, plus what its dependencies set."""

import fnmatch
import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from buildtool.errors import SurroundingsError
from buildtool.plan.plan import Package
from buildtool.settings import Settings
from buildtool.store.environment import Environment, describe_environment
from buildtool.store.installs import find_install
from buildtool.store.layout import Layout

_ALLOWED = ("USER", "LOGNAME", "TMPDIR", "TZ", "CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES")


def base_environment(settings: Settings, home: Path) -> dict[str, str]:
    patterns = (*_ALLOWED, *settings.keep_env)
    kept = {
        name: value for name, value in settings.environ.items() if any(fnmatch.fnmatchcase(name, p) for p in patterns)
    }
    return {
        "HOME": str(home),
        "LC_ALL": "C",
        "LANG": "C",
        "SHELL": "/bin/bash",
        "TERM": "dumb",
        **kept,
        "PATH": host_path(settings),
    }


def host_path(settings: Settings) -> str:
    """PATH without the modules that the user happens to have loaded, and without relative entries."""
    software = Layout(settings.installpath).software
    entries = settings.environ.get("PATH", os.defpath).split(":")
    return ":".join(
        dict.fromkeys(each for each in entries if os.path.isabs(each) and not Path(each).is_relative_to(software))
    )


def environments_of(modules: Iterable[str], layout: Layout, packages: Mapping[str, Package]) -> dict[str, Environment]:
    """Those of installed modules and of all they need to run, in the order of loading."""
    done: dict[str, Environment] = {}
    opened: dict[str, Environment] = {}
    pending = list(modules)[::-1]
    while pending:
        if (module := pending[-1]) in opened:
            done.setdefault(module, opened[pending.pop()])
        else:
            opened[module], dependencies = _describe(module, layout, packages.get(module))
            pending += [each for each in reversed(dependencies) if each not in opened]
    return done


def _describe(module: str, layout: Layout, package: Package | None) -> tuple[Environment, tuple[str, ...]]:
    if not (install := find_install(layout, module)):
        raise SurroundingsError(f"{module} is needed, and is no longer installed: bt install {module}")
    if install.unreadable:
        raise install.unreadable
    if install.receipt:
        return install.receipt.environment, install.receipt.dependencies
    recipe, dependencies = (package.recipe, package.dependencies) if package else (None, ())
    return describe_environment(module, install.prefix, recipe), dependencies
