import re
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

from buildtool.build.api import FLAG, TEXT, Build, Parameter, Recipe, version_key
from easyblocks.bundle import Bundle
from easyblocks.openssl import EB_OpenSSL

_PACKAGES = {
    "libcrypto": "Libs: -L${libdir} -lcrypto",
    "libssl": "Libs: -L${libdir} -lssl\nRequires.private: libcrypto",
}
_PACKAGES["openssl"] = "Requires: libssl libcrypto"


class _Host(NamedTuple):
    version: str
    links: dict[str, Path]
    """The host's files, by their names in the prefix."""


class EB_OpenSSL_wrapper(Bundle):
    """Links to the host's OpenSSL, which gets its security updates. Without a fit one, the components are built."""

    parameters: ClassVar = {
        "minimum_openssl_version": Parameter(TEXT, None, "The oldest of the host's that will do."),
        "wrap_system_openssl": Parameter(FLAG, True, "False always builds the components."),
    }

    def tools(self, recipe: Recipe) -> Iterable[str]:
        return ["gcc"]

    def builds_components(self, build: Build) -> bool:
        return not _find(build)

    def install(self, build: Build) -> None:
        if (build.prefix / "lib/libssl.so").exists() or not (host := _find(build)):
            return
        for name, target in host.links.items():
            build.link(name, target)
        (folder := build.prefix / "lib/pkgconfig").mkdir()
        for name, lines in _PACKAGES.items():
            places = f"prefix={build.prefix}\nlibdir=${{prefix}}/lib\nincludedir=${{prefix}}/include\n"
            about = f"Name: {name}\nDescription: The host's OpenSSL\nVersion: {host.version}\n"
            (folder / f"{name}.pc").write_text(f"{places}\n{about}Cflags: -I${{includedir}}\n{lines}\n")

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        return EB_OpenSSL().sanity_paths(build)

    def sanity_commands(self, build: Build) -> Iterable[str]:
        return EB_OpenSSL().sanity_commands(build)


def _find(build: Build) -> _Host | None:
    """Red Hat has a second OpenSSL under a name such as `openssl3` or `openssl11`."""
    series = build.recipe.version
    names = ("openssl", f"openssl{series.replace('.', '')}") if build["wrap_system_openssl"] else ()
    return next(filter(None, (_named(build, name, series) for name in names)), None)


def _named(build: Build, name: str, series: str) -> _Host | None:
    """The compiler is asked, since a distribution may spread the headers over several directories."""
    preprocess = f"echo '#include <openssl/ssl.h>' | gcc -I/usr/include/{name} -xc -"
    said = build.run(f"{preprocess} -E -dM | grep -w 'define OPENSSL_VERSION_TEXT'", check=False)
    found, program = re.search(rf'"OpenSSL ({re.escape(series)}\.\S+)', said), shutil.which(name, path="/usr/bin:/bin")
    if not (found and program) or version_key(found[1]) < version_key(build["minimum_openssl_version"] or series):
        return None
    links = {"bin/openssl": Path(program)}
    for library in ("libssl.so", "libcrypto.so"):
        if not (path := Path(build.run(f"gcc -print-file-name={library}.{series}").strip())).is_absolute():
            return None
        links |= dict.fromkeys((f"lib/{library}", f"lib/{path.name}"), path.parent.resolve() / path.name)
    for folder in sorted(set(re.findall(r"(/\S+/openssl)/\w+\.h", build.run(f"{preprocess} -M")))):
        links |= {f"include/openssl/{header.name}": header for header in Path(folder).glob("*.h")}
    return _Host(found[1], links)
