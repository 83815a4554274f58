"""Debian's MPICH, unpacked, and a program for it."""

import subprocess

from support.sandbox import ROOT

RANKS = """#include <mpi.h>
#include <stdio.h>
int main(int argc, char **argv) {
    int one = 1, ranks = 0;
    MPI_Init(&argc, &argv);
    MPI_Allreduce(&one, &ranks, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("%d", ranks);
    return MPI_Finalize();
}
"""


def unpack_mpich(top):
    """Its programs get their usual names, in `top`/usr/bin."""
    subprocess.run([ROOT / "tools/unpack-debs", "--all", top, "mpich", "libmpich-dev"], check=True)
    for name in ("mpicc", "mpicxx", "mpif77", "mpifort"):  # The wrappers hold the paths of a real install.
        (top / "usr/bin" / name).write_text((top / f"usr/bin/{name}.mpich").read_text().replace("=/usr", f"={top}/usr"))
        (top / "usr/bin" / name).chmod(0o755)
    (top / "usr/bin/mpirun").symlink_to("mpirun.mpich")
