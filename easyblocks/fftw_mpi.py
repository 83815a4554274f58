import shutil
from collections.abc import Iterable, Iterator
from typing import ClassVar

from buildtool.build.api import Build, Recipe
from easyblocks.fftw import EB_FFTW


class EB_FFTW_period_MPI(EB_FFTW):
    """FFTW's MPI libraries alone. The others come from the FFTW that it depends on."""

    parameters: ClassVar = {
        name: EB_FFTW.parameters[name]._replace(default=False)
        for name in ("with_openmp", "with_threads", "with_quad_prec")
    }

    def problems(self, recipe: Recipe) -> Iterable[tuple[str, ...]]:
        if not any(each.name == "FFTW" for each in recipe.dependencies):
            yield "dependencies", "it needs FFTW as a dependency"

    def install(self, build: Build) -> None:
        super().install(build)
        for folder in ("bin", "share", "lib/cmake", "lib/pkgconfig"):
            shutil.rmtree(build.prefix / folder, ignore_errors=True)
        for library in (build.prefix / "lib").iterdir():
            if "_mpi." not in library.name or library.suffix == ".la":  # That would name a library that is gone.
                library.unlink()

    def libraries(self, build: Build) -> Iterator[str]:
        return (name for name in super().libraries(build) if name.endswith("_mpi"))
