import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar

from buildtool.build.api import (
    FLAG,
    TEXT,
    TEXT_OR_TEXTS,
    Build,
    BuildError,
    EasyBlock,
    Parameter,
    Recipe,
    either,
    one_of,
)
from easyblocks.support.jobs import is_serial

_SYSTEM_TYPES = {"x86_64": "x86_64-pc-linux-gnu", "ppc64le": "powerpc64le-unknown-linux-gnu"}
"""What config.guess calls an architecture, where that is not ARCHITECTURE-unknown-linux-gnu."""


class ConfigureMake(EasyBlock):
    """./configure, make, make install."""

    parameters: ClassVar = {
        "configure_cmd": Parameter(TEXT, "./configure", "The configure command."),
        "configure_cmd_prefix": Parameter(TEXT, "", "Text directly before it, such as a directory."),
        "configure_without_installdir": Parameter(FLAG, False, "Do not pass it the prefix."),
        "prefix_opt": Parameter(TEXT, "--prefix=", "The option that takes the prefix."),
        "build_type": Parameter(
            either(TEXT, FLAG), None, "The value of `--build`; by default this machine. False omits it."
        ),
        "host_type": Parameter(either(TEXT, FLAG), None, "The value of `--host`, likewise."),
        "tar_config_opts": Parameter(FLAG, False, "Skip Automake's test of tar, which hangs for large user ids."),
        "unrecognized_configure_options": Parameter(
            one_of("abort", "error", "warn", "ignore"), "abort", "What to do when configure does not know an option."
        ),
        "build_cmd": Parameter(TEXT, "make", "The build command."),
        "build_cmd_targets": Parameter(TEXT_OR_TEXTS, "", "Targets to build, one command each."),
        "test_cmd": Parameter(TEXT, None, "The test command, in place of make."),
        "install_cmd": Parameter(TEXT, "make install", "The install command."),
    }

    driver: ClassVar[str] = "make"
    """The program that runs the target that `runtest` names."""

    def tools(self, recipe: Recipe) -> Iterable[str]:
        steps = {"build": recipe["build_cmd"], "install": recipe["install_cmd"]}
        return {
            "make" for step, command in steps.items() if command.startswith("make") and step not in recipe["skipsteps"]
        }

    def configure_options(self, build: Build) -> Iterable[str]:
        """The easyblock's own options for configure. The recipe's `configopts` come after them, and so win."""
        return ()

    def configure(self, build: Build) -> None:
        self.run_configure(build)

    def run_configure(self, build: Build, top: Path | None = None, options: Iterable[str] = ()) -> None:
        """Run the configure script. `top` is its directory, for a build outside the source tree."""
        script = build["configure_cmd_prefix"] + (f"{top}/" if top else "") + build["configure_cmd"]
        words = [
            "am_cv_prog_tar_ustar=false" if build["tar_config_opts"] else "",
            script,
            "" if build["configure_without_installdir"] else f"{build['prefix_opt']}{build.prefix}",
            *_system_types(build, build.cwd / script),
            *self.configure_options(build),
            *options,
        ]
        output = build.run(" ".join(filter(None, words)), step="config")
        if unknown := re.search(r"^configure: WARNING: unrecognized options: (.+)", output, re.MULTILINE):
            complaint, policy = f"configure does not know {unknown[1]}", build["unrecognized_configure_options"]
            if policy in ("abort", "error"):
                hint = "correct it, or set unrecognized_configure_options = 'warn'"
                raise BuildError(build.recipe.describe("configopts", complaint, hint, near=unknown[1].split(",")[0]))
            if policy == "warn":
                build.warn(complaint)

    def compile(self, build: Build) -> None:
        targets = build["build_cmd_targets"] or ""
        for target in [targets] if isinstance(targets, str) else targets:
            self.make(build, target)

    def make(self, build: Build, target: str) -> None:
        command = f"{build['build_cmd']} {target}".strip()
        if re.search(r"(^|[\s;&/])g?make(\s[^;&|]*)?$", build["build_cmd"]):
            build.run(command, step="build", parallel=True)
        elif is_serial(build):
            build.run(command, step="build")
        else:  # Only make reads MAKEFLAGS, and recipes count on any other program being given this option.
            build.run(f"{command} -j %(parallel)s", step="build")

    def test(self, build: Build) -> None:
        target = build["runtest"] if isinstance(build["runtest"], str) else ""
        if target or build["test_cmd"]:
            build.run(f"{build['test_cmd'] or self.driver} {target}".strip(), step="test")

    def install(self, build: Build) -> None:
        build.run(build["install_cmd"], step="install")


def _system_types(build: Build, script: Path) -> Iterable[str]:
    """`--build` and `--host`. An old package's own config.guess names this machine otherwise, or does not know it."""
    is_autoconf = os.path.isfile(script) and b"Generated by GNU Autoconf" in script.read_bytes()
    for kind in ("build", "host"):
        system = build[f"{kind}_type"]
        if system is None and is_autoconf:
            machine = os.uname().machine
            system = _SYSTEM_TYPES.get(machine, f"{machine}-unknown-linux-gnu")
        if system:
            yield f"--{kind}={system}"
