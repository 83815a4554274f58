"""The facts that an easyblock gets from its toolchain."""

import os
import subprocess

import archspec.cpu
import pytest

from buildtool.toolchains.build_toolchain import build_toolchain
from buildtool.toolchains.flags import COMPILER_OPTIONS
from buildtool.toolchains.table import BUILDABLE_TOOLCHAINS, TOOLCHAINS, Compiler, Mpi, ToolchainRow


def loaded(*names):
    roots = {f"EBROOT{name.upper()}": f"/{name}" for name in names}
    return roots | {f"EBVERSION{name.upper()}": f"{number}.0" for number, name in enumerate(names, 1)}


def test_the_table_has_every_subtoolchain_and_a_flag_for_every_option():
    assert {name for row in TOOLCHAINS.values() for name in row.subtoolchains} <= TOOLCHAINS.keys()
    for name in BUILDABLE_TOOLCHAINS:
        assert TOOLCHAINS[name].compiler.flags.keys() == set(COMPILER_OPTIONS)
        assert set(TOOLCHAINS[name].subtoolchains) <= set(BUILDABLE_TOOLCHAINS)


def test_the_system_toolchain_has_only_the_hosts_compiler():
    toolchain = build_toolchain("system", {"pic": True}, "-march=haswell", loaded("OpenMPI", "FlexiBLAS"))
    assert toolchain.is_system
    assert toolchain.variables == {"CC": "gcc", "CXX": "g++"}
    assert (toolchain.mpi, toolchain.blas, toolchain.fft) == (None, None, None)
    assert (toolchain.cpu_target, toolchain.for_this_cpu, toolchain.pic) == (os.uname().machine, False, True)


def test_each_part_has_the_root_and_version_that_are_loaded():
    toolchain = build_toolchain("foss", {"usempi": True}, None, loaded("GCCcore", "OpenMPI", "FlexiBLAS", "FFTW"))
    parts = (toolchain.compiler, toolchain.mpi, toolchain.blas, toolchain.fft)
    assert [(part.root, part.version) for part in parts] == [
        ("/GCCcore", "1.0"),
        ("/OpenMPI", "2.0"),
        ("/FlexiBLAS", "3.0"),
        ("/FFTW", "4.0"),
    ]
    assert not toolchain.is_system
    assert (toolchain.compiler.cc, toolchain.variables["CC"]) == ("gcc", "mpicc")
    assert toolchain.blas.link_flags == toolchain.variables["LIBBLAS"]
    assert toolchain.fft.link_flags == "-lfftw3"


@pytest.mark.parametrize(
    ("packages", "library", "headers"),
    [
        (["OpenBLAS", "FlexiBLAS"], "/FlexiBLAS/lib/libflexiblas.so", "/FlexiBLAS/include/flexiblas"),
        (["OpenBLAS"], "/OpenBLAS/lib/libopenblas.so", "/OpenBLAS/include"),
    ],
)
def test_the_blas_is_the_first_that_is_loaded_also_as_a_dependency(packages, library, headers):
    foss, gompi = (build_toolchain(name, {}, None, loaded(*packages)) for name in ("foss", "gompi"))
    assert (foss.blas.shared_libraries, foss.variables["BLAS_INC_DIR"]) == ((library,), headers)
    assert (gompi.blas, gompi.available_blas) == (None, foss.blas)
    assert build_toolchain("gompi", {}, None, {}).available_blas is None


@pytest.mark.parametrize(
    ("options", "level"), [({}, 2), ({"opt": True}, 3), ({"opt": True, "noopt": True}, 0), ({"lowopt": 1}, 1)]
)
def test_the_optimization_level_is_that_of_the_flags(options, level):
    toolchain = build_toolchain("GCC", options, None, {})
    assert (toolchain.optimization, toolchain.variables["CFLAGS"].split()[0]) == (level, f"-O{level}")


@pytest.mark.parametrize("option", ["debug", "openmp", "pic", "usempi", "shared", "static", "i8", "r8"])
def test_a_switch_is_off_until_the_recipe_sets_it(option):
    assert getattr(build_toolchain("foss", {}, None, {}), option) is False
    assert getattr(build_toolchain("foss", {option: 1}, None, {}), option) is True


@pytest.mark.parametrize(("options", "optarch"), [({}, "GENERIC"), ({"optarch": False}, None)])
def test_a_build_is_for_this_cpu_unless_optarch_says_otherwise(options, optarch):
    native, generic = build_toolchain("GCC", {}, None, {}), build_toolchain("GCC", options, optarch, {})
    assert (native.for_this_cpu, native.cpu_target) == (True, archspec.cpu.host().name)
    assert (generic.for_this_cpu, generic.cpu_target) == (False, os.uname().machine)


def test_open_mpis_launcher_gets_leave_to_run_as_root_and_on_one_core(tmp_path):
    (tmp_path / "mpirun").write_text('#!/bin/sh\necho "$OMPI_ALLOW_RUN_AS_ROOT $OMPI_MCA_rmaps_base_oversubscribe $*"')
    (tmp_path / "mpirun").chmod(0o755)
    command = f"PATH={tmp_path}:$PATH; timeout 60 {build_toolchain('gompi', {}, None, {}).mpi.launch(2)} ./ranks"
    assert subprocess.check_output(command, shell=True, text=True) == "1 1 -n 2 ./ranks\n"


def test_another_compiler_and_mpi_need_only_a_row(monkeypatch):
    compiler = Compiler(
        family="Acme",
        packages=("acme",),
        cc="acc",
        cxx="a++",
        fc="afort",
        flags={option: f"--{option}" for option in COMPILER_OPTIONS},
        no_vectorize_flags="--scalar",
        x86_only_flags=(),
        native_flags={"other": "--here"},
        generic_flags={"other": "--anywhere"},
        fortran_libraries=("art",),
        quad_precision_on=(),
    )
    mpi = Mpi(name="AMPI", cc="pcc", cxx="p++", fc="pf", f77="pf", compiler_variable="A_{}", launcher="go {ranks}")
    foss = TOOLCHAINS["foss"]
    monkeypatch.setitem(TOOLCHAINS, "acme", ToolchainRow((), compiler, mpi, foss.blas, foss.fft))
    toolchain = build_toolchain("acme", {"openmp": True, "pic": True, "i8": True}, None, loaded("AMPI"))
    variables = toolchain.variables
    assert variables["FFLAGS"] == "--defaultopt --vectorize --openmp --here --defaultprec --pic --i8"
    assert (variables["A_CXX"], variables["MPICXX"], variables["MPI_LIB_DIR"]) == ("a++", "p++", "/AMPI/lib")
    assert (variables["LIBBLAS"], toolchain.mpi.launch(2)) == ("-lflexiblas -lart", "go 2")
    assert not [word for word in ("gcc", "gfortran", "OMPI", "mpicc") if word in str(variables)]
