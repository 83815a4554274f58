import shlex
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from buildtool.build.api import FLAG, OWN_OPTIONS, TEXT, Build, Parameter, either
from easyblocks.configuremake import ConfigureMake


class EB_Perl(ConfigureMake):
    """Perl, with modules as its extensions."""

    parameters: ClassVar = {
        **OWN_OPTIONS,
        "use_perl_threads": Parameter(FLAG, True, "Build it with interpreter threads."),
        "runtest": Parameter(either(TEXT, FLAG), "test_harness", "The target that runs its tests.", inherited=False),
        "exts_defaultclass": Parameter(TEXT, "PerlModule", "The easyblock of the extensions."),
    }

    def configure(self, build: Build) -> None:
        manual = build.prefix / "share/man"
        values = {
            "prefix": build.prefix,
            "cc": build.env["CC"],
            "optimize": build.env.get("CFLAGS", "-O2"),
            "inc_version_list": "none",
            # Configure derives other places from a prefix that has 'perl' in it, or from what the host has.
            "installstyle": "lib/perl5",
            "scriptdir": build.prefix / "bin",
            "man1dir": manual / "man1",
            "man3dir": manual / "man3",
            "locincpth": " ",
            "loclibpth": " ",
        }
        words = [f"-D{name}={value}" for name, value in values.items()]
        if build["use_perl_threads"]:
            words.append("-Dusethreads")
        build.run(shlex.join(["./Configure", "-de", *words]), step="config")

    def test(self, build: Build) -> None:
        target = "test_harness" if build["runtest"] is True else build["runtest"]
        build.run(f"TEST_JOBS=%(parallel)s make {target}", step="test")

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        return {"files": ["bin/perl", "bin/perldoc"], "dirs": [f"lib/perl5/{build.recipe.version}"]}

    def sanity_commands(self, build: Build) -> Iterable[str]:
        threads = " -Mthreads" if build["use_perl_threads"] else ""
        return [f"perl -MPOSIX{threads} -e 'print $^X' | grep -Fx {build.prefix}/bin/perl"]
