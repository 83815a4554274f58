import re
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from buildtool.build.api import FLAG, MPI_LIBRARIES, TEXT, Build, Parameter, either, version_key
from easyblocks.configuremake import ConfigureMake

_OPEN_MPI = MPI_LIBRARIES["OpenMPI"]
_INSIDE = {"hwloc": "hwloc", "libevent": "libevent", "PMIx": "pmix", "PRRTE": "prrte"}
"""Dependencies that it has copies of, and its names for them."""
_OPTIONAL = {"CUDA": "cuda", "libfabric": "ofi", "UCC": "ucc", "UCX": "ucx"}
_COMPONENTS = {"libfabric": "mtl: ofi", "UCC": "coll: ucc", "UCX": "pml: ucx"}
"""What `ompi_info` lists where the dependency was really used."""
_PROGRAM = """#include <mpi.h>
int main(int argc, char **argv) {
    int one = 1, ranks = 0;
    MPI_Init(&argc, &argv);
    MPI_Allreduce(&one, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return MPI_Finalize() || ranks != 2;
}
"""


class EB_OpenMPI(ConfigureMake):
    """Open MPI on the libraries that the recipe lists, and not on others that the build node has."""

    parameters: ClassVar = {"runtest": Parameter(either(TEXT, FLAG), "check", "The target that runs its tests.")}

    def configure_options(self, build: Build) -> Iterable[str]:
        from_5 = version_key(build.recipe.version) >= version_key("5")
        listed = {each.name for each in (*build.recipe.dependencies, *build.recipe.builddependencies)}
        yield from ("--enable-shared", f"--enable-{'prte' if from_5 else 'mpirun'}-prefix-by-default")
        for name, own in (_INSIDE | _OPTIONAL).items():
            if re.search(rf"--with(out)?-{own}(?![\w-])", build["configopts"]) or (name == "PRRTE" and not from_5):
                continue
            if root := build.root(name):
                yield f"--with-{own}={root}"
            elif name not in listed:  # One that is listed and filtered is the host's, for configure to find.
                yield f"--with-{own}=internal" if name in _INSIDE else f"--without-{own}"
        if "UCX" in listed and not from_5:  # UCX drives InfiniBand, and the older driver would warn at every start.
            yield "--without-verbs"

    def test(self, build: Build) -> None:
        build.env |= _OPEN_MPI.test_environment
        super().test(build)

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        programs = ("mpicc", "mpicxx", "mpifort", "mpirun", "ompi_info")
        return {"files": [*(f"bin/{each}" for each in programs), "include/mpi.h", "include/mpif.h", "lib/libmpi.so"]}

    def check(self, build: Build) -> None:
        for name, component in _COMPONENTS.items():
            if build.root(name) and f"--without-{_OPTIONAL[name]}" not in build["configopts"]:
                build.run(f"ompi_info | grep -F 'MCA {component} '")
        (build.cwd / "ranks.c").write_text(_PROGRAM)
        build.env |= _OPEN_MPI.test_environment  # The recipe's own trials come next, and may start ranks too.
        build.trial(
            "two ranks add up", f"{_OPEN_MPI.cc} ranks.c -o ranks && {_OPEN_MPI.launch(2)} ./ranks", seconds=120
        )
