from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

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
        if (build.source_dir / "gold").is_dir():  # From 2.44 on it comes in another tarball.
            yield "--enable-gold"
        if build["install_libiberty"]:
            yield "--enable-install-libiberty"
        if any(each.name == "zlib" for each in build.recipe.dependencies):  # Else its own copy is linked in.
            yield "--with-system-zlib"
        # Left to itself, configure takes whichever of these the build node has, and other nodes may not.
        used = {"debuginfod": build["use_debuginfod"], "zstd": build.root("zstd"), "msgpack": False}
        yield from (f"--{'with' if wanted else 'without'}-{library}" for library, wanted in used.items())

    def configure(self, build: Build) -> None:
        for flags in ("CFLAGS", "CXXFLAGS"):
            build.env[flags] = build.env.get(flags, "-O2") + " -fPIC" * build["install_libiberty"]
        super().configure(build)

    def install(self, build: Build) -> None:
        super().install(build)
        for header in _LIBIBERTY_HEADERS * build["install_libiberty"]:
            build.link(f"include/{header}", f"libiberty/{header}")

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        libraries = ["libbfd.a", "libbfd.so", "libopcodes.a", "libopcodes.so"] + ["libiberty.a"] * build[
            "install_libiberty"
        ]
        headers = ("bfd.h", "dis-asm.h", *_LIBIBERTY_HEADERS * build["install_libiberty"])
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
