"""The commands and their options, and EasyBuild's spellings of them."""

# These are plain classes, since loading `typing` would slow `bt --help` down.


class Option:
    def __init__(self, help: str, metavar: str = "", aliases: tuple[str, ...] = ()) -> None:
        """Describe an option. One that takes no value has no `metavar`."""
        self.help, self.metavar, self.aliases = help, metavar, aliases


class Command:
    def __init__(
        self, arguments: str, help: str, example: str, options: tuple[str, ...] = (), spellings: tuple[str, ...] = ()
    ) -> None:
        """In `arguments`, `[X]` may be left out, and `X...` repeated. `example` is what follows the command's name.

        `spellings` are EasyBuild's options that mean this command. A value given to one is its first argument.
        """
        self.arguments, self.help, self.example = arguments, help, example
        self.options, self.spellings = options, spellings


OPTIONS = {
    "rebuild": Option("Rebuild what is named; replace checksums or entries.", aliases=("-f", "--force")),
    "rebuild-outdated": Option("Also rebuild the dependencies that are outdated."),
    "rebuild-dependents": Option("Also rebuild all that stands on them: all, or none."),
    "keep-going": Option("After a failure, build all that does not depend on it.", aliases=("-k",)),
    "only-deps": Option("Build the dependencies of the named recipes, but not those."),
    "module-only": Option("Check what is in the prefix, and write its module file."),
    "skip": Option("Add only the extensions that an install lacks."),
    "resume": Option("Go on from the failed step, if all before it is unchanged."),
    "job": Option("Build in Slurm jobs, and follow them."),
    "detach": Option("With --job: return at once; 'bt jobs' follows them later."),
    "on": Option("With --job: build it all on each partition or node, to report.", "A,B"),
    "to": Option("The directory; by default, the first in binary-cache.", "DIR"),
    "unused": Option("Also remove what was installed only as a dependency, and is no longer needed."),
    "dependents": Option("Also remove all that needs them to run."),
    "dry-run": Option("Say what would be done, and do nothing."),
    "older-than": Option("Only what is older, and logs and records of runs too.", "DAYS"),
    "outdated": Option("Only those that a build would now make otherwise, and why."),
    "needs": Option("All that stands on it, or has it as a part or from the host.", "NAME"),
    "all": Option("Every install."),
    "sbom": Option("As a CycloneDX bill of materials."),
    "easystack": Option("Take the recipes from an easystack; so does naming FILE.yml.", "FILE"),
    "try-software-version": Option("Build another version. Its checksum is printed and recorded.", "VERSION"),
    "try-toolchain": Option("Build it, and its dependencies, with another toolchain.", "NAME,VERSION"),
    "try-toolchain-version": Option("The same, with another version of its toolchain.", "VERSION"),
    "graph": Option("Draw the dependencies: --graph for DOT, --graph=mermaid.", "[FORMAT]"),
    "why": Option("Show the chain that needs a package.", "NAME"),
    "missing": Option("List only what would be built."),
    "json": Option("Print the result as JSON."),
    "path": Option("Print the log's path, not its content."),
    "from-pr": Option("Take a pull request's recipes, whose commands then run isolated.", "N"),
    "include-easyblocks-from-pr": Option("Also load its easyblocks, or N's. They are trusted: run as you.", "[N]"),
    "dump-test-report": Option("Write the report: FILE.md, FILE.json or FILE.xml (JUnit).", "FILE"),
    "upload-test-report": Option("Post the run's report.", aliases=("-u",)),
    "pr": Option("The pull request to comment on; by default, the recipes' own.", "N"),
    "pr-title": Option("The title, in place of {moduleclass}[toolchain] Name vVERSION.", "TEXT"),
    "pr-descr": Option("The description, in place of the recipes' own.", "TEXT"),
    "pr-commit-msg": Option("The commit message.", "TEXT"),
    "pr-branch-name": Option("The branch to push.", "NAME"),
    "config-file": Option("bt's settings file.", "FILE"),
    "configfiles": Option("EasyBuild's settings files.", "FILES"),
    "ignoreconfigfiles": Option("EasyBuild's settings files not to read.", "FILES"),
    "robot": Option("Accepted: dependencies are always built.", aliases=("-r",)),
    "help": Option("Show this help.", aliases=("-h", "-H")),
    "version": Option("Show bt's version."),
}
EVERYWHERE = (
    "json",
    "config-file",
    "configfiles",
    "ignoreconfigfiles",
    "robot",
    "help",
    "version",
)
_FROM_PR = ("from-pr", "include-easyblocks-from-pr")
_TRYING = ("try-software-version", "try-toolchain", "try-toolchain-version")
_PLANNING = (
    *(
        "rebuild",
        "rebuild-outdated",
        "rebuild-dependents",
        "keep-going",
        "only-deps",
        "module-only",
        "skip",
        "easystack",
    ),
    *_TRYING,
    *_FROM_PR,
)
REPORTING = ("dump-test-report", "upload-test-report", "pr")
_PROPOSING = ("pr-title", "pr-descr", "pr-commit-msg", "pr-branch-name")

COMMANDS = {
    "install": Command(
        "RECIPE...",
        "Build and install, with missing dependencies.",
        "ucx-1.x.eb",
        (*_PLANNING, "resume", "job", "detach", "on", *REPORTING),
    ),
    "plan": Command(
        "RECIPE...",
        "What would be built, and all that stands in the way.",
        "ucx-cuda --missing",
        (*_PLANNING, "missing", "graph", "why"),
        ("-D", "--dry-run", "--dry-run-short", "-M", "--missing-modules"),
    ),
    "show": Command("RECIPE...", "The evaluated recipe.", "ucx --json", (*_TRYING, *_FROM_PR)),
    "search": Command(
        "TEXT",
        "Recipes by name or regular expression.",
        "'^UCX-1\\.18'",
        spellings=("-S", "--search", "--search-short"),
    ),
    "fetch": Command(
        "RECIPE...", "Sources only, for a later offline build.", "spark --origins pip,conda", _PLANNING, ("--fetch",)
    ),
    "test": Command(
        "[RECIPE...]",
        "Run an installed package's checks on this node.",
        "ucx --dump-test-report ucx.md",
        ("all", "needs", "keep-going", *_FROM_PR, *REPORTING),
        ("--sanity-check-only",),
    ),
    "check": Command("RECIPE...", "Lint recipes.", "UCX-1.18.1.eb", _FROM_PR, ("--check-contrib", "--check-style")),
    "checksums": Command(
        "RECIPE...",
        "Write checksums into recipes; --force replaces those that differ.",
        "--force UCX-1.18.1.eb",
        ("rebuild",),
        ("--inject-checksums",),
    ),
    "pr new": Command(
        "[FILE...]",
        "Open a pull request; by default, with the checkout's changed recipes.",
        "UCX-1.18.1.eb",
        _PROPOSING,
        ("--new-pr",),
    ),
    "pr update": Command(
        "N [FILE...]", "Add a commit to a pull request.", "123 UCX-1.18.1.eb", ("pr-commit-msg",), ("--update-pr",)
    ),
    "pr preview": Command(
        "[FILE...]",
        "What a pull request would hold, beside the nearest existing recipes.",
        "UCX-1.18.1.eb",
        _PROPOSING,
        ("--preview-pr",),
    ),
    "report upload": Command("[RUN]", "Post the last run's report.", "--pr 123", REPORTING),
    "report show": Command(
        "[RUN]", "Exactly what 'report upload' would post.", "--dump-test-report junit.xml", ("pr", "dump-test-report")
    ),
    "report list": Command("", "The runs on record.", "--json"),
    "jobs follow": Command("[RUN]", "Follow a run's Slurm jobs to their end.", "--upload-test-report", REPORTING),
    "jobs cancel": Command("[RUN]", "Cancel what is left of them.", ""),
    "jobs run": Command("ORDER", "What each of them runs: the request in that file.", "all.order"),
    "jobs": Command("[RUN]", "How they stand; by default, those of the last run.", "--json"),
    "cache push": Command(
        "[PACKAGE...]",
        "Store installs, and all they need, in a binary cache.",
        "ucx --to /shared/bt-cache",
        ("to", "rebuild"),
    ),
    "cache list": Command("", "What the directories of the binary cache hold.", "--to /shared/bt-cache", ("to",)),
    "list": Command("[TEXT]", "What is installed.", "--outdated", ("outdated", "needs", "sbom")),
    "uninstall": Command(
        "[PACKAGE...]",
        "Remove packages that no other needs.",
        "UCX/1.18.1 --unused",
        ("dependents", "unused", "dry-run"),
    ),
    "rollback": Command(
        "PACKAGE...", "Bring back the install that the last rebuild replaced.", "UCX/1.18.1", ("dry-run",)
    ),
    "verify": Command("[PACKAGE...]", "Compare installed files with what was installed.", "ucx"),
    "clean": Command(
        "", "Remove replaced installs, and the directories of failed builds.", "--older-than 30", ("older-than",)
    ),
    "shell": Command("[PACKAGE]", "Open a shell in a failed build's directory and environment.", "ucx"),
    "log": Command("[PACKAGE]", "The log of a package's last build or test.", "ucx --path", ("path",)),
    "env": Command("PACKAGE...", 'Shell code that loads packages: eval "$(bt env ucx)".', "ucx spark"),
    "node": Command("", "This machine.", "--json", spellings=("--show-system-info",)),
    "doctor": Command("", "Check this machine and the settings, and say what to do.", ""),
    "config": Command(
        "",
        "The settings, and where each comes from.",
        "--prefix /apps/bt",
        spellings=("--show-config", "--show-full-config"),
    ),
    "completion": Command("SHELL [WORD...]", 'Completion for bash or zsh: eval "$(bt completion bash)".', "zsh"),
}
IMPLIED = {"-M": "missing", "--missing-modules": "missing"}
"""Spellings that also mean an option."""
