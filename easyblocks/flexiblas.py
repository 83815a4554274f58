from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar

from buildtool.build.api import FLAG, TEXT, TEXTS, Build, BuildError, Parameter, Recipe
from easyblocks.cmakemake import CMakeMake

_BACKENDS = {"AOCL-BLAS": ("AOCL_mt", "blis-mt"), "BLIS": ("BLIS", "blis"), "OpenBLAS": ("OpenBLAS", "openblas")}
"""Each package's name as a backend, and its library."""
_MKL = {"IMKL": "gnu_thread", "IMKL_GNU": "gnu_thread", "IMKL_INTEL": "intel_thread", "IMKL_SEQ": "sequential"}
"""The backends that an imkl module brings with it, so that they need only be named."""


class EB_FlexiBLAS(CMakeMake):
    """One BLAS and LAPACK to link to, which passes each call on to a backend."""

    parameters: ClassVar = {
        "backends": Parameter(TEXTS, (), "Dependencies to make backends of, and `imkl`; by default, all it can."),
        "blas_auto_detect": Parameter(FLAG, False, "Make backends of the host's libraries too."),
        "enable_lapack": Parameter(FLAG, True, "Wrap LAPACK too."),
        "flexiblas_default": Parameter(TEXT, None, "The default backend; by default, the first."),
    }
    tests_by_default = True

    def problems(self, recipe: Recipe) -> Iterable[tuple[str, ...]]:
        listed = {each.name for each in (*recipe.dependencies, *recipe.builddependencies)}
        for name in _backends(recipe):
            if name not in listed & _BACKENDS.keys():
                yield "backends", f"{name} is not a dependency, or is none of {', '.join(_BACKENDS)} and imkl"

    def definitions(self, build: Build) -> dict[str, Any]:
        names, values = [], super().definitions(build)
        for package in _backends(build.recipe):
            name, library = _BACKENDS[package]
            if not (path := Path(build.root(package), f"lib/lib{library}.so")).exists():
                raise BuildError(f"the backend {package} has no {path}")
            names.append(name)
            values[f"{name}_LIBRARY"] = str(path)
        default = build["flexiblas_default"] or [*names, "NETLIB"][0]
        return values | {
            "EXTRA": names or None,
            "FLEXIBLAS_DEFAULT": _BACKENDS.get(default, [default])[0],
            "BLAS_AUTO_DETECT": bool(build["blas_auto_detect"]),
            "LAPACK": bool(build["enable_lapack"]),
            "CBLAS": True,
        }

    def test(self, build: Build) -> None:
        libraries = f"{build.cwd}/lib:{build.cwd}/lib64:{build.env.get('LD_LIBRARY_PATH', '')}".rstrip(":")
        build.run("make test", step="test", env={"LD_LIBRARY_PATH": libraries, "CTEST_OUTPUT_ON_FAILURE": "1"})

    def install(self, build: Build) -> None:
        super().install(build)
        if "imkl" in build["backends"]:
            sections = (f"[{name}]\nlibrary = libflexiblas_imkl_{kind}.so\n" for name, kind in _MKL.items())
            (folder := build.prefix / "etc/flexiblasrc.d").mkdir(parents=True, exist_ok=True)
            (folder / "imkl.conf").write_text("\n".join(sections))

    def module_paths(self, build: Build) -> Mapping[str, Any]:
        return {"CPATH": "include/flexiblas"}

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        backends = (f"lib/flexiblas/libflexiblas_{_BACKENDS[each][0].lower()}.so" for each in _backends(build.recipe))
        return {
            "files": ["bin/flexiblas", "etc/flexiblasrc", "include/flexiblas/cblas.h", "lib/libflexiblas.so", *backends]
        }

    def sanity_commands(self, build: Build) -> Iterable[str]:
        return [f"flexiblas list | grep -iF {_BACKENDS[each][0]}" for each in _backends(build.recipe)]


def _backends(recipe: Recipe) -> list[str]:
    names = recipe["backends"] or [each.name for each in recipe.dependencies if each.name in _BACKENDS]
    return [name for name in names if name != "imkl"]
