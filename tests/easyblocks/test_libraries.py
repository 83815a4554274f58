"""What the easyblocks of OpenSSL, MPI, BLAS and FFTW ask for. The acceptance suite builds the real software."""

import pytest
from support.recording import natively, recorded, stand_ins

SSL = "#include <openssl/ssl.h>\nint main(void) { return !SSL_CTX_new(TLS_method()); }"
OPENBLAS = """libs netlib tests install:
\t@echo "$(notdir $(CURDIR)): $@ $(DYNAMIC_ARCH)/$(INTERFACE64)/$(LIBPREFIX)/$(SYMBOLSUFFIX)" >> CALLS
\t@mkdir -p pc && echo 'Libs: -L$${libdir} -l$${libprefix}openblas' > pc/openblas64.pc
shared:
lapack-test:
\t@echo '--> ALL PRECISIONS\t4000\t\t151\t(3.775%)\t0\t(0.000%)'
"""
FLEXIBLAS = """cmake_minimum_required(VERSION 3.15)
project(flexiblas NONE)
file(WRITE CALLS "${EXTRA}\\n${FLEXIBLAS_DEFAULT}\\n${BLAS_AUTO_DETECT} ${LAPACK}\\n")
file(APPEND CALLS "${OpenBLAS_LIBRARY}\\n${AOCL_mt_LIBRARY}")
install(FILES CMakeLists.txt DESTINATION .)
enable_testing()
add_test(NAME sums COMMAND test ! -e ${CMAKE_SOURCE_DIR}/broken)
"""
SCALAPACK = """cmake_minimum_required(VERSION 3.15)
project(scalapack NONE)
file(WRITE CALLS "${BLAS_LIBRARIES}\\n${LAPACK_LIBRARIES}")
install(FILES CMakeLists.txt DESTINATION .)
"""


def wrapper(bt, **parameters):
    source = bt.source("ssl.tar.gz", {"README": ""})
    component = {"easyblock": "Binary", "install_cmd": "mkdir %(installdir)s/lib; touch %(installdir)s/lib/libssl.so"}
    components = [("own", "3.5", source | component)]
    return bt.recipe("OpenSSL", "3", easyblock="EB_OpenSSL_wrapper", components=components, **parameters)


def test_the_hosts_openssl_is_wrapped_whole(bt):
    bt("install", wrapper(bt, minimum_openssl_version="3.0.0"))
    (bt.cwd / "a.c").write_text(SSL)
    used = bt.shell("module load OpenSSL && gcc a.c -MD -lssl && ./a.out && cat a.d && ldd a.out").split()
    own = [path.startswith(str(bt.prefix)) for path in used if "/openssl/" in path or "/libssl" in path]
    assert len(own) > 20
    assert all(own)
    assert bt.software("OpenSSL/3/lib/libssl.so").resolve().is_relative_to("/usr/lib")


@pytest.mark.parametrize("parameters", [{"minimum_openssl_version": "3.99"}, {"wrap_system_openssl": False}])
def test_openssl_is_built_where_the_hosts_will_not_do(bt, parameters):
    bt("install", wrapper(bt, skipsteps=["sanitycheck"], **parameters))
    assert [(each.name, each.is_symlink()) for each in bt.software("OpenSSL/3/lib").iterdir()] == [("libssl.so", False)]


@pytest.mark.parametrize(
    ("version", "options"),
    [
        (
            "4.1.5",
            "mpirun-prefix-by-default --with-hwloc=/hwloc/1 --with-libevent=internal --without-ofi --without-ucc",
        ),
        (
            "5.0.7",
            "prte-prefix-by-default --with-hwloc=/hwloc/1 --with-libevent=internal --with-prrte=internal"
            " --without-ofi --without-ucc",
        ),
    ],
)
def test_openmpi_takes_what_is_listed_and_leaves_a_filtered_dependency_to_the_host(bt, version, options):
    parameters = {"dependencies": stand_ins(bt, "hwloc", "UCX", "PMIx"), "configopts": "--with-cuda=internal"}
    calls = recorded(bt, "OpenMPI", version, "--filter-deps=PMIx", **parameters)
    verbs = " --without-verbs" if version < "5" else ""
    assert calls[0].endswith(f"--enable-{options} --with-ucx=/UCX/1{verbs} --with-cuda=internal")
    assert calls[2].endswith("make check")


@pytest.mark.parametrize(
    ("options", "dynamic"),
    [([], ""), (["--optarch=GENERIC"], "1"), (["--optarch=-mavx"], "1"), (["--optarch=-mtune=native"], "1")],
)
def test_openblas_is_for_every_cpu_unless_the_build_is_for_this_one(bt, options, dynamic):
    files = {"Makefile": OPENBLAS.replace("CALLS", str(bt.top / "calls"))}
    calls = recorded(bt, "OpenBLAS", "0.3", *options, files=files, **natively(bt))
    assert [each for each in calls if " install " in each] == [
        f"openblas64: install {dynamic}/1/libopenblas64/",
        f"openblas64_: install {dynamic}/1/libopenblas64_/64_",
        f"openblas-0.3: install {dynamic}///",
    ]
    pkgconfig = bt.software("OpenBLAS/0.3-GCCcore-12/lib/pkgconfig/openblas64_.pc")
    assert pkgconfig.read_text() == "Libs: -L${libdir} -lopenblas64_\n"


@pytest.mark.parametrize(("most", "status"), [(150, 1), (151, 0)])
def test_openblas_fails_with_more_failed_lapack_tests_than_allowed(bt, most, status):
    files = {"Makefile": OPENBLAS.replace("CALLS", "/dev/null")}
    limits = {"run_lapack_tests": True, "max_failing_lapack_tests_num_errors": most, "skipsteps": ["sanitycheck"]}
    said = bt("install", bt.package(files=files, easyblock="EB_OpenBLAS", **limits), status=status).stderr
    assert ("151 of LAPACK's tests failed numerically" in said) == bool(status)


def test_openblas_fails_on_a_wrong_result_that_its_tests_only_print(bt):
    makefile = (
        "libs netlib shared install:\ntests:\n\t@echo ' ** FATAL ERROR - LESS THAN HALF ACCURATE **'; seq 50000\n"
    )
    path = bt.package(files={"Makefile": makefile}, easyblock="EB_OpenBLAS", enable_ilp64=False)
    assert "FATAL ERROR - LESS THAN HALF ACCURATE" in bt("install", path, status=1).stderr


def test_flexiblas_runs_its_tests_unasked(bt):
    files = {"CMakeLists.txt": FLEXIBLAS.replace("CALLS", "calls"), "broken": ""}
    assert (
        "failed in the test step" in bt("install", bt.package(files=files, easyblock="EB_FlexiBLAS"), status=1).stderr
    )


def test_blis_gets_a_family_of_cpus_as_its_last_word(bt):
    calls = recorded(bt, "BLIS", "1.1", files={"config/amdzen/README": ""}, configopts="--enable-debug")
    assert calls[0].endswith("--enable-cblas --enable-shared --enable-threading=openmp --enable-debug CC=gcc amdzen")


def test_flexiblas_gets_each_backends_library(bt):
    lists = {"CMakeLists.txt": FLEXIBLAS.replace("CALLS", str(bt.top / "calls"))}
    parameters = {
        "dependencies": stand_ins(bt, "OpenBLAS", files=["lib/libopenblas.so"]),
        "builddependencies": stand_ins(bt, "AOCL-BLAS", files=["lib/libblis-mt.so"]),
        "backends": ["OpenBLAS", "AOCL-BLAS", "imkl"],
    }
    assert recorded(bt, "FlexiBLAS", "3.4", files=lists, **parameters) == [
        *("OpenBLAS;AOCL_mt", "OpenBLAS", "OFF ON"),
        *("/OpenBLAS/1/lib/libopenblas.so", "/AOCL-BLAS/1/lib/libblis-mt.so"),
    ]
    assert "[IMKL]\nlibrary = " in bt.software("FlexiBLAS/3.4/etc/flexiblasrc.d/imkl.conf").read_text()


def test_a_backend_of_flexiblas_that_is_no_dependency_is_a_problem_in_the_plan(bt):
    path = bt.recipe(easyblock="EB_FlexiBLAS", backends=["BLIS"])
    assert "BLIS is not a dependency" in bt("plan", path, status=2).stderr


def test_fftw_is_built_for_each_precision_with_the_simd_that_fits_it(bt):
    simd = {"auto_detect_cpu_features": False, "use_sse": True, "use_fma4": True}
    calls = recorded(bt, "FFTW", "3.3", with_threads=False, dependencies=stand_ins(bt, "OpenMPI"), **simd)
    assert [each.replace("--enable-", "").partition("--with-pic ")[2] for each in calls[:4]] == [
        "single mpi openmp shared sse avx-128-fma",
        "mpi openmp shared avx-128-fma",
        "long-double mpi openmp shared",
        "quad-precision openmp shared",
    ]
    assert calls[-4:] == [f"{each}: make install" for each in ("single", "double", "long_double", "quad")]


@pytest.mark.parametrize(("toolchain", "mpi"), [("gompi", "OpenMPI"), ("gmpich", "MPICH"), ("GCC", None)])
def test_fftw_builds_its_mpi_libraries_under_any_toolchain_with_mpi(bt, toolchain, mpi):
    bt.recipe(toolchain, "1", dependencies=stand_ins(bt, mpi) if mpi else [])
    says_root = f'echo "root: $OMPI_ALLOW_RUN_AS_ROOT" > {bt.top}/allowed &&'
    parameters = {"toolchain": {"name": toolchain, "version": "1"}, "runtest": "check", "pretestopts": says_root}
    calls = recorded(bt, "FFTW", "3.3", **parameters)
    assert ("--enable-mpi" in calls[0].split()) == bool(mpi)
    assert (bt.top / "allowed").read_text() == ("root: 1\n" if mpi == "OpenMPI" else "root: \n")


@pytest.mark.parametrize(
    ("names", "library"),
    [(["OpenBLAS"], "/OpenBLAS/1/lib/libopenblas.so"), (["OpenBLAS", "FlexiBLAS"], "/FlexiBLAS/1/lib/libflexiblas.so")],
)
def test_scalapack_links_to_the_blas_among_its_dependencies(bt, names, library):
    lists = {"CMakeLists.txt": SCALAPACK.replace("CALLS", str(bt.top / "calls"))}
    assert recorded(bt, "ScaLAPACK", "2.2", files=lists, dependencies=stand_ins(bt, *names)) == [library, library]
