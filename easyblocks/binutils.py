from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from buildtool.build import api
from buildtool.build.api import FLAG, Build, Parameter
from easyblocks.configuremake import ConfigureMake

_PROGRAMS = "addr2line ar as c++filt elfedit gprof ld ld.bfd nm objcopy objdump ranlib readelf size strings strip"
_LIBIBERTY_HEADERS = ("demangle.h", "libiberty.h")


class EB_binutils(ConfigureMake):
    """The assembler and linkers, with the libraries that profilers link to."""

    parameters: ClassVar = {
        "install_libiberty": Parameter(FLAG, True, "Install libiberty too, as position-independent code."),
        "use_debuginfod": Parameter(FLAG, False, "Use the host's libdebuginfod."),
    }

    def configure_options(self, build: Build) -> Iterable[str]:
        yield from ("--enable-shared", "--enable-static", "--enable-plugins", "--enable-ld=default", "--disable-werror")
        yield "--with-sysroot=/"  # Then ld takes --sysroot, and finds a library's libraries as the loader does.
        if (build.source_dir / "gold").is_dir():  # From 2.44 on it comes in another tarball.
            yield "--enable-gold"
        if build["install_libiberty"]:
            yield "--enable-install-libiberty"
        if any(each.name == "zlib" for each in build.recipe.dependencies):  # Else its own copy is linked in.
            yield "--with-system-zlib"
        # Left to itself, configure takes whichever of these the build node has, and other nodes may not.
        used = {"debuginfod": bool(build["use_debuginfod"]), "zstd": bool(build.root("zstd")), "msgpack": False}
        yield api.configure_options(packages=used)

    def configure(self, build: Build) -> None:
        for flags in ("CFLAGS", "CXXFLAGS"):
            build.env.setdefault(flags, "-O2")
            if build["install_libiberty"]:
                build.env[flags] += " -fPIC"
        super().configure(build)

    def install(self, build: Build) -> None:
        super().install(build)
        if build["install_libiberty"]:
            for header in _LIBIBERTY_HEADERS:
                build.link(f"include/{header}", f"libiberty/{header}")

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        libraries = ["libbfd.a", "libbfd.so", "libopcodes.a", "libopcodes.so"]
        headers = ["bfd.h", "dis-asm.h"]
        if build["install_libiberty"]:
            libraries.append("libiberty.a")
            headers += _LIBIBERTY_HEADERS
        return {
            "files": [
                *(f"bin/{each}" for each in _PROGRAMS.split()),
                *(f"include/{each}" for each in headers),
                *((f"lib/{each}", f"lib64/{each}") for each in libraries),
            ]
        }

    def sanity_commands(self, build: Build) -> Iterable[str]:
        return [
            " && ".join(f"{each} --version" for each in _PROGRAMS.split()),
            "echo 'mark: .long 1' | as -o one.o && ld -r one.o -o all.o && nm all.o | grep mark",
        ]
