"""What a Perl distribution needs, provides and looks for, so that it can be built beside others."""

import contextlib
import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from buildtool.build.api import ANY_LIBRARY, Build, BuildError, NeedsPrefix, Outline
from easyblocks.support.languages import ANY_PERL_MODULE, ANY_PYTHON_PACKAGE, ANY_R_PACKAGE
from easyblocks.support.source_files import text_of
from easyblocks.support.watching import WATCHERS, watching

_BEYOND_PERL = (ANY_LIBRARY, ANY_PYTHON_PACKAGE, ANY_R_PACKAGE)
"""What a compiler or another language may find. Hardly a Perl module provides any, so to need them is cheap."""
_BUILD_SCRIPTS = ("**/*.PL", "*.pl", "inc/**/*.p[lm]", "builder/**/*.pm")
_LIST_MODULES = ("ExtUtils::Installed", "Module::Find", "Module::List", "Module::Pluggable")
"""Modules whose job is to list the installed ones."""
_OWN_INSTALL = re.compile(r"\bsub\s+(MY::)?(ACTION_)?install\b|^install\s*:++(?!\s*pure_install doc_install\s*$)", re.M)
"""A rule of its own for the install. It may edit the files of others, as those of XML::SAX's parsers do."""
_IN_LIBRARY = re.compile(r"lib[^/]*/(?:perl5/(?:site_perl/)?|[^/]+/perl/)5[\d.]+/(?:\w+-linux[^/]*/)?(.*)")


def outline_of(source: Path) -> Outline | None:
    if re.search(r"\s", str(WATCHERS)):  # $PERL5OPT cannot name such a directory.
        return None
    scripts = [text_of(path) for pattern in _BUILD_SCRIPTS for path in source.glob(pattern)]
    if not scripts or any(_OWN_INSTALL.search(text_of(source / name)) for name in ("Makefile.PL", "Build.PL")):
        return None
    meta = _metadata(source)
    modules = {str(path.relative_to(source / "lib")) for path in source.glob("lib/**/*.pm")}
    own = {*map(_module_of, modules), *_table(meta, "provides"), str(meta.get("name", "")).replace("-", "::")} - {""}
    to_build, to_run = _prerequisites(meta)
    needs = {*map(_name, to_build | to_run), *_named_in(scripts), *_BEYOND_PERL}
    if any(source.rglob("*.xs")):  # MakeMaker looks for its xsubpp without loading it.
        needs.add(_name("ExtUtils::ParseXS"))
    return Outline(set(map(_name, own)), needs, set(map(_name, to_run)))


def provided_by(files: Sequence[str]) -> set[str] | None:
    """None if it has modules in a place that is not known."""
    modules = [
        _IN_LIBRARY.fullmatch(file) for file in files if file.endswith((".pm", ".pl")) and file.startswith("lib")
    ]
    if not all(modules):
        return None
    return {ANY_PERL_MODULE, *(_name(_module_of(found[1])) for found in modules if found)}


@contextlib.contextmanager
def watching_perl(build: Build) -> Iterator[None]:
    options = f"{build.env.get('PERL5OPT', '')} -I{WATCHERS / 'perl'} -MBtWatch"
    try:
        with watching(build, {"PERL5OPT": options.strip()}, _names):
            yield
    except BuildError:
        if build.destdir:  # A script or a test may take offence at the entry that the watcher adds to @INC.
            raise NeedsPrefix("it failed while it was watched") from None
        raise


def install_aside(build: Build, driver: str) -> None:
    """`driver` is `make` or `perl Build`."""
    rules = [build.cwd / "Makefile"] if driver == "make" else _subclasses_of_module_build(build.cwd)
    if any(_OWN_INSTALL.search(text_of(path)) for path in rules):
        raise NeedsPrefix("it has its own rule for the install")
    with watching_perl(build):
        build.run(f"{driver} install {'DESTDIR=' if driver == 'make' else '--destdir '}{build.destdir}", step="install")
    for packlist in build.destination.rglob(".packlist"):
        packlist.write_bytes(packlist.read_bytes().replace(os.fsencode(build.destdir), b""))


def _subclasses_of_module_build(source: Path) -> list[Path]:
    return [path for folder in ("inc", "builder", "_build/lib") for path in (source / folder).rglob("*.pm")]


def _name(module: str) -> str:
    return f"perl:{module}"


def _module_of(file: str) -> str:
    return file.removesuffix(".pm").replace("/", "::")


def _names(required: str) -> list[str]:
    module = _module_of(required)
    return [_name(module), ANY_PERL_MODULE] if module in _LIST_MODULES else [_name(module)]


def _named_in(scripts: list[str]) -> Iterator[str]:
    """Every word, as a module and as a program. A script may look for one with a file test, which cannot be watched."""
    code = re.sub(r"^\s*#.*|^=\w(?s:.*?)(^=cut|\Z)", "", "\n".join(scripts), flags=re.MULTILINE)
    for word in set(re.findall(r"(?<![\w$@%])[A-Za-z]\w*(?:(?:::|/)\w+)*", code)):
        parts = re.split("::|/", word)
        yield from (_name("::".join(parts[start:])) for start in range(len(parts) if "/" in word else 1))
    yield from (f"program:{word}" for word in set(re.findall(r"(?<![\w$@%])[A-Za-z][\w.-]*", code)))


def _prerequisites(meta: dict[str, Any]) -> tuple[set[str], set[str]]:
    """The modules that it needs or would like in order to be built and tested, and those to run."""
    to_build = {*_table(meta, "configure_requires"), *_table(meta, "build_requires"), *_table(meta, "test_requires")}
    to_run = {*_table(meta, "requires"), *_table(meta, "recommends")}
    phases = _table(meta, "prereqs")
    for phase in ("configure", "build", "test", "runtime"):
        for strength in ("requires", "recommends"):
            (to_run if phase == "runtime" else to_build).update(_table(_table(phases, phase), strength))
    return to_build, to_run


def _metadata(source: Path) -> dict[str, Any]:
    """Its META.json, or else its META.yml. It is empty if neither can be read, as many an old one cannot."""
    found = None
    if (source / "META.json").is_file():
        with contextlib.suppress(ValueError):
            found = json.loads(text_of(source / "META.json"))
    elif (source / "META.yml").is_file():
        import yaml

        with contextlib.suppress(yaml.YAMLError):
            found = yaml.load(text_of(source / "META.yml"), yaml.BaseLoader)  # It makes only texts, lists and tables.
    return found if isinstance(found, dict) else {}


def _table(table: dict[str, Any], key: str) -> dict[str, Any]:
    return found if isinstance(found := table.get(key), dict) else {}
