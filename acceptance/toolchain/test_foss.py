"""The parts of foss on that GCC, each with a small program whose answer is known."""

import re

import pytest

GOMPI, OPENBLAS, PYTHON = "gompi/2025a", "OpenBLAS/0.3.29-GCC-14.2.0", "Python/3.13.5-GCCcore-14.2.0"
OVER_UCX = "mpirun --map-by :oversubscribe -n 2 --mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any"
EXCHANGE = """#include <mpi.h>
#include <stdio.h>
int main(int argc, char **argv) {
    int rank, number = 42, got = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank) MPI_Recv(&got, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else MPI_Send(&number, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
    if (rank) { printf("got %d\\n", got); fflush(stdout); }
    char line[4096];
    for (FILE *maps = fopen("/proc/self/maps", "r"); rank && fgets(line, sizeof line, maps);) fputs(line, stdout);
    return MPI_Finalize();
}
"""
SOLVE = """double precision :: a(2, 2) = reshape([2, 1, 1, 3], [2, 2]), b(2) = [4, 7]
integer :: pivots(2), info
call dgesv(2, 1, a, 2, pivots, b, 2, info)
print '(2f4.1, i2)', b, info
end
"""
PRODUCT = """#include <cblas.h>
#include <stdio.h>
int main(void) {
    double a[] = {1, 2, 3, 4}, c[4];
    cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, 2, 2, 2, 1, a, 2, a, 2, 0, c, 2);
    printf("%g %g %g %g", c[0], c[1], c[2], c[3]);
}
"""
FOURIER = """#include <fftw3.h>
#include <stdio.h>
int main(void) {
    X(complex) in[4] = {{1}, {2}, {3}, {4}}, out[4];
    X(execute)(X(plan_dft_1d)(4, in, out, FFTW_FORWARD, FFTW_ESTIMATE));
    printf("%g %g %g", (double) out[0][0], (double) out[1][0], (double) out[1][1]);
}
"""
SHARED_FOURIER = """#include <fftw3-mpi.h>
int main(int argc, char **argv) {
    ptrdiff_t rows, first;
    MPI_Init(&argc, &argv);
    fftw_mpi_init();
    fftw_complex *data = fftw_alloc_complex(fftw_mpi_local_size_2d(4, 4, MPI_COMM_WORLD, &rows, &first));
    fftw_plan plan = fftw_mpi_plan_dft_2d(4, 4, data, data, MPI_COMM_WORLD, FFTW_FORWARD, FFTW_ESTIMATE);
    for (int i = 0; i < rows * 4; i++) data[i][0] = first * 4 + i, data[i][1] = 0;
    fftw_execute(plan);
    if (!first) printf("%d rows, sum %g", (int) rows, data[0][0]);
    return MPI_Finalize();
}
"""
SHARED_SOLVE = """integer :: context, rows, columns, row, column, da(9), db(9), pivots(3), info
double precision :: a(1, 2), b(1)
call sl_init(context, 2, 1)
call blacs_gridinfo(context, rows, columns, row, column)
a(1, :) = merge([2, 1], [1, 3], row == 0)
b = merge(4, 7, row == 0)
call descinit(da, 2, 2, 1, 1, 0, 0, context, 1, info)
call descinit(db, 2, 1, 1, 1, 0, 0, context, 1, info)
call pdgesv(2, 1, a, 1, 1, da, pivots, b, 1, 1, db, info)
print '(i1, f4.1, i2)', row, b, info
call blacs_exit(0)
end
"""


def loaded(site, module, script, **files):
    site.build(module.replace("/", "-"))
    return site.run(module, script, **files)


def test_two_ranks_talk_over_the_ucx_that_was_built(site):
    said = loaded(site, GOMPI, f"mpicc a.c && {OVER_UCX} ./a.out", a_c=EXCHANGE)
    assert said.startswith("got 42\n")
    assert f"{site.software('UCX/1.18.1-GCCcore-14.2.0')}/lib/libucp.so" in said


def test_openblas_solves_a_system(site):
    assert loaded(site, OPENBLAS, "gfortran a.f90 -lopenblas && ./a.out", a_f90=SOLVE) == " 1.0 2.0 0\n"


@pytest.mark.parametrize("module", [OPENBLAS, "BLIS/1.1-GCC-14.2.0"])
def test_each_blas_multiplies(site, module):
    library = module.partition("/")[0].lower()
    assert loaded(site, module, f"gcc a.c -l{library} && ./a.out", a_c=PRODUCT) == "7 10 15 22"


@pytest.mark.parametrize("letter", ["", "f", "l", "q"])
def test_fftw_transforms_in_each_precision(site, letter):
    script = f"gcc '-DX(name)=fftw{letter}_##name' a.c -lfftw3{letter} && ./a.out"
    assert loaded(site, "FFTW/3.3.10-GCC-14.2.0", script, a_c=FOURIER) == "10 -2 2"


def test_fftw_transforms_across_ranks(site):
    script = f"mpicc a.c -lfftw3_mpi -lfftw3 && {OVER_UCX} ./a.out"
    assert loaded(site, "FFTW.MPI/3.3.10-gompi-2025a", script, a_c=SHARED_FOURIER) == "2 rows, sum 120"


def test_scalapack_solves_a_system_across_ranks(site):
    script = f"mpifort a.f90 -lscalapack && {OVER_UCX} ./a.out | sort"
    assert loaded(site, "ScaLAPACK/2.2.2-gompi-2025a", script, a_f90=SHARED_SOLVE) == "0 1.0 0\n1 2.0 0\n"


def test_a_public_recipe_builds_with_the_variables_of_gompi(site):
    said = loaded(site, "RAxML/8.2.13-gompi-2025a", f"{OVER_UCX} raxmlHPC-MPI -v; ldd $(command -v raxmlHPC-MPI)")
    assert "RAxML version 8.2.1" in said
    assert f"libmpi.so.40 => {site.software('OpenMPI/5.0.7-GCC-14.2.0')}/" in said


def test_python_has_ssl_sqlite_and_pip(site):
    program = "import sqlite3, ssl, sys; ssl.create_default_context(); print(sys.prefix, sys.version)"
    program += "; print(*sqlite3.connect(':memory:').execute('select 6 * 7').fetchone())"
    said = loaded(site, PYTHON, f'python -c "{program}"; pip --version; python -m venv --clear v; v/bin/pip check')
    own = re.escape(str(site.software(PYTHON)))
    assert re.fullmatch(rf"{own} 3.13.5 .*\[GCC 14.2.0\]\n42\npip 24.3.1 from {own}.*\nNo broken.*\n", said)
    assert len(list(site.software(PYTHON).glob("lib/*/site-packages/pip-*.dist-info"))) == 1


def test_a_python_bundle_stands_on_that_python(site):
    program = "import markupsafe._speedups, mako.template as t; print(t.Template('${6 * 7}').render())"
    assert loaded(site, "Mako/1.3.10-GCCcore-14.2.0", "python a.py", a_py=program) == "42\n"


def test_cmake_finds_the_libxml2_that_was_built(site):
    site.build("libxml2-2.9.14-GCCcore-14.2.0")
    lists = 'project(a C)\nfind_package(LibXml2 REQUIRED)\nmessage(STATUS "${CMAKE_VERSION} ${LIBXML2_LIBRARY}")'
    script = "module load libxml2; cmake -Wno-dev --fresh -B objects"
    said = loaded(site, "CMake/3.31.6-GCCcore-14.2.0", script, CMakeLists_txt=lists)
    assert f"-- 3.31.6 {site.software('libxml2/2.9.14-GCCcore-14.2.0')}/lib" in said


@pytest.mark.parametrize(("module", "wraps"), [("OpenSSL/3", True), ("OpenSSL/3-own", False)])
def test_openssl_is_the_hosts_or_its_own_and_trusts_what_the_host_does(site, module, wraps):
    script = "openssl verify $(ls /etc/ssl/certs/ISRG*.pem | head -1); realpath $(command -v openssl)"
    verdict, program = loaded(site, module, script).splitlines()
    assert verdict.endswith(": OK")
    assert (program == "/usr/bin/openssl") == wraps


def test_java_runs_from_its_home(site):
    said = loaded(site, "Java/21.0.10", "$JAVA_HOME/bin/java -XshowSettings:properties -version 2>&1")
    assert f"java.home = {site.software('Java/21.0.10')}\n" in said
