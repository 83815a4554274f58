from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar

from buildtool.build import api
from buildtool.build.api import FLAG, TEXTS, UNIMPLEMENTED, Build, Parameter, Recipe
from easyblocks.configuremake import ConfigureMake

_IN_TREE = ("gmp", "mpfr", "mpc", "isl")
"""GCC builds these itself when they stand in its source tree, for any CPU of the architecture, and links them in."""
_NEVER = UNIMPLEMENTED._replace(default=False)
_LANGUAGES = {
    "c": ("gcc", "c", "#include <omp.h>\nint main(void) { return omp_get_max_threads(); }", "libgomp.so"),
    "c++": ("g++", "cpp", '#include <string>\nint main() { return std::stoi("0"); }', "libstdc++.so"),
    "fortran": ("gfortran", "f90", "print *, 1\nend", "libgfortran.so"),
}
"""For each language: its compiler, the suffix of its files, a small program, and its runtime library."""


class EB_GCC(ConfigureMake):
    """GCC with the libraries among its sources. It bootstraps, unless `configopts` has `--disable-bootstrap`."""

    parameters: ClassVar = {
        "languages": Parameter(TEXTS, (), "The languages to build; without any, GCC's own choice."),
        "multilib": Parameter(FLAG, False, "Build the 32-bit libraries too."),
        "profiled": Parameter(FLAG, False, "Bootstrap with profile feedback."),
        "withisl": Parameter(FLAG, False, "Build Graphite's loop optimisations, with isl from the sources."),
        "withlibiberty": Parameter(FLAG, False, "Install libiberty."),
        "withlto": Parameter(FLAG, True, "Link-time optimisation."),
        "withnvptx": Parameter(FLAG, False, "Offloading to NVIDIA GPUs, with newlib and nvptx-tools from the sources."),
        **dict.fromkeys(("clooguseisl", "pplwatchdog", "withamdgcn", "withcloog", "withppl"), _NEVER),
        **dict.fromkeys(("prefer_lib_subdir", "rename_include_fixed", "use_gold_linker"), _NEVER),
        "generic": UNIMPLEMENTED._replace(default=True),
    }

    def tools(self, recipe: Recipe) -> Iterable[str]:
        return ["make", "gcc", "g++"]

    def problems(self, recipe: Recipe) -> Iterable[tuple[str, ...]]:
        for parameter, name in (("withisl", "isl"), ("withnvptx", "newlib"), ("withnvptx", "nvptx-tools")):
            if recipe[parameter] and not any(each.filename.startswith(f"{name}-") for each in recipe.sources):
                yield parameter, f"it needs {name}-VERSION among the sources"
        if recipe["withnvptx"] and not recipe["withlto"]:
            yield "withlto", "offloading needs link-time optimisation"

    def configure_options(self, build: Build) -> Iterable[str]:
        yield from _languages(build)
        switches = {"multilib": "multilib", "lto": "withlto", "install-libiberty": "withlibiberty"}
        yield api.configure_options(features={name: bool(build[parameter]) for name, parameter in switches.items()})
        yield from ("--enable-checking=release", "--enable-plugin", "--disable-werror", "--without-zstd")
        # The host's /usr/local/include would otherwise be searched by every compile.
        yield from (f"--with-local-prefix={build.prefix}", "--enable-threads=posix")
        if not build["withisl"]:
            yield "--without-isl"
        if build["withnvptx"]:  # libgomp then loads the driver when it runs, so the build node needs none.
            yield from ("--enable-offload-targets=nvptx-none", "--without-cuda-driver")

    def configure(self, build: Build) -> None:
        for name in _IN_TREE:
            _graft(build, name)
        build.env = {"CFLAGS": "-O2", "CXXFLAGS": "-O2"} | build.env  # With -g, the install is five times the size.
        build.enter(build.build_dir / "objects")
        self.run_configure(build, build.source_dir)

    def compile(self, build: Build) -> None:
        self.make(build, "BOOT_CFLAGS=-O2 profiledbootstrap" if build["profiled"] else "BOOT_CFLAGS=-O2")

    def install(self, build: Build) -> None:
        if build["withnvptx"]:  # Here, since its compiler can only be built with its tools installed.
            self._install_offloading(build)
        super().install(build)
        for name, program in (("cc", "gcc"), ("f77", "gfortran"), ("f95", "gfortran")):
            if (build.prefix / "bin" / program).exists():
                build.link(f"bin/{name}", program)

    def _install_offloading(self, build: Build) -> None:
        host = build.run(f"sh {build.source_dir}/config.guess").split()[-1]
        accelerator = [
            *_languages(build, "lto"),
            f"--target=nvptx-none --enable-as-accelerator-for={host}",
            f"--with-build-time-tools={build.prefix}/nvptx-none/bin",
            "--enable-newlib-io-long-long --disable-sjlj-exceptions --disable-werror --without-zstd",
        ]
        _graft(build, "newlib", "newlib")
        for name, top, options in (
            ("tools", _unpacked(build, "nvptx-tools"), []),
            ("gcc", build.source_dir, accelerator),
        ):
            objects = build.build_dir / f"objects-nvptx-{name}"
            objects.mkdir(exist_ok=True)
            build.run(" ".join([f"{top}/configure --prefix={build.prefix}", *options]), cwd=objects)
            build.run("make", parallel=True, cwd=objects)
            build.run("make install", cwd=objects)

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        files = ["bin/gcc", "bin/cc", "bin/cpp", "bin/gcov"]
        if build["withnvptx"]:
            files += ["nvptx-none/bin/as", "nvptx-none/lib/libgomp.a", "lib64/libgomp-plugin-nvptx.so.1"]
        return {"files": files}

    def sanity_commands(self, build: Build) -> Iterable[str]:
        """Nothing is assembled or linked: its module loads no binutils, and the host's may be too old for it."""
        flags = "-O2 -fopenmp"
        if build["withlto"]:
            flags += " -flto"
        if build["withisl"]:
            flags += " -floop-nest-optimize"
        for language, (name, suffix, program, library) in _LANGUAGES.items():
            if language in (build["languages"] or _LANGUAGES):
                compiler = f"{build.prefix}/bin/{name}"
                yield f"echo '{program}' > a.{suffix} && {compiler} {flags} -S a.{suffix}"
                yield f"{compiler} -print-file-name={library} | grep -F {build.prefix}/"


def _languages(build: Build, *more: str) -> list[str]:
    return [f"--enable-languages={','.join([*build['languages'], *more])}"] if build["languages"] else []


def _unpacked(build: Build, name: str) -> Path | None:
    return next((each for each in sorted(build.build_dir.glob(f"{name}-*")) if each.is_dir()), None)


def _graft(build: Build, name: str, inner: str = "") -> None:
    if (top := _unpacked(build, name)) and not (build.source_dir / name).exists():
        (build.source_dir / name).symlink_to(top / inner)
