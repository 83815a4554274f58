"""The commands and their options, and EasyBuild's spellings of them."""

from typing import NamedTuple


class Option(NamedTuple):
    help: str
    metavar: str = ""
    """Empty for a flag."""
    aliases: tuple[str, ...] = ()


class Command(NamedTuple):
    arguments: str
    """As the usage line shows them: `[X]` may be left out, and `X...` repeated."""
    help: str
    options: tuple[str, ...] = ()
    spellings: tuple[str, ...] = ()
    """EasyBuild's options that mean this command. A value given to one is the command's first argument."""


OPTIONS = {
    "rebuild": Option("Build the named recipes again.", aliases=("-f", "--force")),
    "rebuild-outdated": Option("Also rebuild dependencies whose recipes have changed."),
    "keep-going": Option("After a failure, build all that does not depend on it.", aliases=("-k",)),
    "missing": Option("List only what would be built."),
    "json": Option("Print the result as JSON."),
    "path": Option("Print the log's path, not its content."),
    "config-file": Option("bt's settings file.", "FILE"),
    "configfiles": Option("EasyBuild's settings files.", "FILES"),
    "ignoreconfigfiles": Option("EasyBuild's settings files not to read.", "FILES"),
    "robot": Option("Accepted: dependencies are always built.", aliases=("-r",)),
    "help": Option("Show this help.", aliases=("-h", "-H")),
    "version": Option("Show bt's version."),
}
EVERYWHERE = ("json", "config-file", "configfiles", "ignoreconfigfiles", "robot", "help", "version")
_PLANNING = ("rebuild", "rebuild-outdated", "keep-going")

COMMANDS = {
    "install": Command("RECIPE...", "Build and install, with missing dependencies.", _PLANNING),
    "plan": Command(
        "RECIPE...",
        "What would be built, and all that stands in the way.",
        (*_PLANNING, "missing"),
        ("-D", "--dry-run", "--dry-run-short", "-M", "--missing-modules"),
    ),
    "show": Command("RECIPE...", "The evaluated recipe."),
    "search": Command("TEXT", "Recipes by name or regular expression.", spellings=("-S", "--search", "--search-short")),
    "fetch": Command("RECIPE...", "Sources only, for a later offline build.", _PLANNING, ("--fetch",)),
    "test": Command(
        "RECIPE...", "Run an installed package's checks on this node.", ("keep-going",), ("--sanity-check-only",)
    ),
    "list": Command("[TEXT]", "What is installed."),
    "log": Command("[PACKAGE]", "The log of a package's last build or test.", ("path",)),
    "env": Command("PACKAGE...", 'Shell code that loads packages: eval "$(bt env ucx)".'),
    "node": Command("", "This machine.", spellings=("--show-system-info",)),
    "config": Command(
        "", "The settings, and where each comes from.", spellings=("--show-config", "--show-full-config")
    ),
}
IMPLIED = {"-M": "missing", "--missing-modules": "missing"}
"""Spellings that also mean an option."""

HARMLESS_FLAGS = """
    trace debug info quiet logtostdout show-progress-bar allow-use-as-root-and-accept-consequences experimental
    cleanup-builddir cleanup-tmpdir enforce-checksums module-depends-on ignore-index
    update-modules-tool-cache
""".split()  # noqa: SIM905
HARMLESS_VALUES = """
    modules-tool color output-style tmpdir tmp-logdir logfile-format repository repositorypath detect-loaded-modules
    allow-loaded-modules check-ebroot-env-vars wait-on-lock-limit wait-on-lock-interval index-max-age containerpath
    packagepath job-backend job-cores job-max-walltime job-output-dir job-max-jobs silence-deprecation-warnings
    optarch cuda-compute-capabilities accept-eula-for
""".split()  # noqa: SIM905
"""EasyBuild's options that cannot change what `bt` builds. All others that it lacks are refused by name."""
