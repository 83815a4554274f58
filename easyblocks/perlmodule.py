import shlex
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar

from buildtool.build.api import (
    DICTIONARY,
    FLAG,
    TEXT,
    Build,
    EasyBlock,
    Outline,
    Parameter,
    Recipe,
    either,
)


class PerlModule(EasyBlock):
    """Build with Makefile.PL or Build.PL."""

    parameters: ClassVar = {
        "options": Parameter(DICTIONARY, {}, "`modulename`: what to look for as a check, or False."),
        "runtest": Parameter(either(TEXT, FLAG), "test", "The target that runs its tests."),
        "prefix_opt": Parameter(TEXT, None, "The option that takes the prefix, where it is not the usual one."),
    }
    interpreter = "Perl"

    def tools(self, recipe: Recipe) -> Iterable[str]:
        return ["perl", "make"]

    def outline(self, build: Build) -> Outline | None:
        from easyblocks.support.perl_modules import outline_of

        # These may send files to other places, or name a target that installs.
        has_own_target = build["runtest"] not in (True, False, "test")
        if has_own_target or build["prefix_opt"] or build["buildopts"] or build["testopts"] or build["installopts"]:
            return None
        return outline_of(build.cwd)

    def provides(self, build: Build, files: Sequence[str]) -> Iterable[str] | None:
        from easyblocks.support.perl_modules import provided_by

        return provided_by(files)

    def configure(self, build: Build) -> None:
        if _has_only_extensions(build):
            return
        build.env |= {"PERL_MM_USE_DEFAULT": "1", "PERL_USE_UNSAFE_INC": "1"}
        # A distribution's Perl has a layout of its own. Recipes count on that of a Perl built from source.
        answer = build.run("perl -MConfig -e 'print qq($Config{version} $Config{archname})'")
        version, architecture = answer.split()[-2:]
        library, manual = f"{build.prefix}/lib/perl5/site_perl/{version}", f"{build.prefix}/man"
        places = {
            "lib": library,
            "arch": f"{library}/{architecture}",
            "bin": f"{build.prefix}/bin",
            "script": f"{build.prefix}/bin",
        }
        if self._driver(build) == "make":
            words = ["Makefile.PL", f"{build['prefix_opt'] or 'PREFIX'}={build.prefix}", "INSTALLDIRS=site"]
            if build.is_extension:  # All would add to one perllocal.pod, which only tells when each was installed.
                words.append("NO_PERLLOCAL=1")
            if build.recipe.name == "Term::ReadLine::Gnu":  # It looks for its libraries itself, and first in these.
                roots = [str(each.root) for each in build.dependencies if not (each.is_build_only or each.is_from_host)]
                words += [f"--prefix={':'.join(roots)}"] if roots else []
            places |= {"man1dir": f"{manual}/man1", "man3dir": f"{manual}/man3"}
            words += [f"INSTALLSITE{kind.upper()}={path}" for kind, path in places.items()]
        else:
            words = ["Build.PL", build["prefix_opt"] or "--prefix", str(build.prefix)]
            places |= {"bindoc": f"{manual}/man1", "libdoc": f"{manual}/man3"}
            words += [f"--install_path {kind}={path}" for kind, path in places.items()]
        _run(build, f"perl {' '.join(words)}", "config")

    def compile(self, build: Build) -> None:
        if not _has_only_extensions(build):
            _run(build, self._driver(build), "build")

    def test(self, build: Build) -> None:
        if not _has_only_extensions(build):
            _run(build, f"{self._driver(build)} {'test' if build['runtest'] is True else build['runtest']}", "test")

    def install(self, build: Build) -> None:
        if _has_only_extensions(build):
            return
        if build.destdir:
            from easyblocks.support.perl_modules import install_aside

            install_aside(build, self._driver(build))
        else:
            build.run(f"{self._driver(build)} install", step="install")
        # Debian's name for the architecture, which recipes lack.
        for folder in build.destination.glob("lib/perl5/site_perl/*/*-linux-gnu*"):
            if not (usual := folder.with_name(folder.name.replace("-linux-gnu", "-linux"))).exists():
                usual.symlink_to(folder.name)

    def module_paths(self, build: Build) -> Mapping[str, Any]:
        library = "lib/perl5/site_perl/5.*"  # Perl adds the directory of its architecture.
        return {"PERL5LIB": library if build.is_extension else ["", library]}

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        return {}

    def presence_test(self, build: Build, name: str) -> str:
        """It is looked for, not loaded: many modules do their work, or need a display, as they load."""
        path = shlex.quote(name.replace("::", "/").replace("-", "/"))
        return f"""perl -e '$p = shift; grep({{ -e "$_/$p.pm" || -e "$_/$p.pod" }} @INC) or die "no $p.pm\\n"' {path}"""

    def _driver(self, build: Build) -> str:
        return "make" if (build.cwd / "Makefile.PL").exists() else "perl Build"


def _has_only_extensions(build: Build) -> bool:
    return bool(build.recipe["exts_list"]) and not build.recipe.sources


def _run(build: Build, command: str, step: str) -> None:
    from easyblocks.support.perl_modules import watching_perl

    with watching_perl(build):
        # A build aside that fails is done again in the prefix, and there with one job.
        build.run(command, step=step, parallel=step == "build" and bool(build.destdir))
