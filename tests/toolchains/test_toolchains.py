import json
import re
import subprocess

import pytest
from support.easybuild import CORPUS, eb, public

GCCCORE = {"name": "GCCcore", "version": "12.3.0"}
PARTS = "GCCcore,binutils,OpenMPI,MPICH,FlexiBLAS,FFTW,FFTW.MPI,ScaLAPACK"


def stand_in_toolchains(bt):
    """Empty modules with the names and the shape of the real ones."""
    gcc = ("GCC", "12.3.0")
    bt.recipe("GCCcore", "12.3.0")
    bt.recipe(*gcc, dependencies=[("GCCcore", "12.3.0")], altroot="GCCcore")
    bt.recipe("OpenMPI", "4.1", toolchain={"name": "GCC", "version": "12.3.0"}, moduleclass="mpi")
    bt.recipe("gompi", "2023a", easyblock="Toolchain", dependencies=[gcc, ("OpenMPI", "4.1", "", gcc)])


def test_every_public_recipe_is_read_and_every_toolchain_resolves(bt):
    paths = [path.relative_to(CORPUS) for path in CORPUS.glob("*/*/*.eb")]
    shown = [json.loads(line) for line in bt("show", "--json", *paths, cwd=CORPUS).stdout.splitlines()]
    assert len(shown) == len(paths) > 11_000
    modules = {each["module"] for each in shown}
    assert len({each["toolchain"].partition("/")[0] for each in shown}) == 26
    assert not [
        (each["file"], need)
        for each in shown
        for need in each["dependencies"] + each["builddependencies"]
        if need not in modules
    ]


@pytest.mark.parametrize("scheme", ["EasyBuildMNS", "HierarchicalMNS"])
def test_a_plan_has_the_modules_of_easybuilds(bt, scheme):
    arguments = [public("HPL-2.3-foss-2023a.eb"), public("HPL-2.3-intel-2023a.eb"), f"--module-naming-scheme={scheme}"]
    theirs = re.findall(r"\(module: (.+)\)", eb(bt, "-Dr", *arguments))
    ours = [package["module_path"] for package in bt.json("plan", *arguments, status=2)["packages"]]
    assert sorted(ours) == sorted(each.replace(" | ", "/") for each in theirs)


@pytest.mark.parametrize(
    ("toolchain", "options", "optarch"),
    [
        (
            "foss",
            {"usempi": True, "openmp": True, "pic": True, "cstd": "c++11", "unroll": True, "i8": True, "opt": True},
            "",
        ),
        ("gfbf", {"precise": True, "debug": True, "vectorize": False, "extra_fflags": "-w"}, "GENERIC"),
        ("gompi", {"lowopt": True, "strict": True, "r8": True}, "GCC:-march=nehalem;Intel:-xHost"),
        ("gompi", {"optarch": False}, "GENERIC"),
        ("gmpich", {}, ""),
        ("gmpich", {"usempi": True, "pic": True, "cstd": "c99"}, "GENERIC"),
        ("gmpflf", {"usempi": True, "openmp": True}, ""),
    ],
)
def test_a_build_gets_the_variables_that_easybuild_gives(bt, toolchain, options, optarch):
    version = "2024.06" if toolchain in ("gmpich", "gmpflf") else "2023a"
    path = bt.recipe(easyblock="BuildEnv", toolchain={"name": toolchain, "version": version}, toolchainopts=options)
    common = [f"--robot-paths={CORPUS}"]
    if optarch:
        common.append(f"--optarch={optarch}")
    bt("install", path, f"--filter-deps={PARTS}", *common)
    ours = bt.json("env", "demo")["variables"]
    path.write_text(path.read_text().replace("BuildEnv", "ConfigureMake"))
    theirs = dict(
        re.findall(
            r"^  export (\w+)='(.+)'$",
            eb(bt, "-x", "--force", f"--installpath={bt.top}/other", path, *common),
            re.MULTILINE,
        )
    )
    assert len(theirs) > 14
    assert {name: ours.get(name) for name in theirs} == theirs


def test_the_host_stands_in_for_the_compiler(bt):
    bt.package(
        "lib", toolchain=GCCCORE, postinstallcmds=["mkdir %(installdir)s/include && touch %(installdir)s/include/x.h"]
    )
    note = f'echo "$CFLAGS|$CPPFLAGS|$EBVERSIONGCCCORE" > {bt.top}/seen &&'
    path = bt.package(
        toolchain=GCCCORE, dependencies=[("lib", "1.0")], builddependencies=[("CMake", "9")], prebuildopts=note
    )
    version = subprocess.run(["gcc", "-dumpfullversion"], capture_output=True, text=True).stdout.strip()
    assert re.search(
        rf"host +GCCcore/12.3.0 +use the host's {version}", bt("plan", path, "--use-host=GCCcore,cmake").stdout
    )
    bt("install", path, "--use-host=GCCcore,cmake")
    flags, includes, seen = (bt.top / "seen").read_text().strip().split("|")
    assert ("native" in flags, includes, seen) == (True, f"-I{bt.software('lib/1.0-GCCcore-12.3.0')}/include", version)
    receipt = json.loads(bt.software("hello/1.0-GCCcore-12.3.0/.bt/receipt.json").read_text())
    assert [(each["name"], each["version"]) for each in receipt["host"]] == [("GCCcore", version)]
    assert receipt["cpu_target"] == bt.json("node")["cpu"]["microarchitecture"]
    assert bt.shell("module load hello && hello") == "hello\n"
    assert bt.results("install", path) == {"hello/1.0-GCCcore-12.3.0": "present"}


def test_what_cannot_be_built_is_a_problem(bt):
    bt.recipe("a", toolchain={"name": "intel", "version": "1"})
    bt.recipe("b", toolchain=GCCCORE, toolchainopts={"pik": True}, dependencies=[("Nothing", "1")])
    message = bt("plan", "a", "b", "--filter-deps=intel", "--use-host=GCCcore,Nothing", status=2).stderr
    for part in ("cannot build with the toolchain intel/1", "toolchain option 'pik'", "use-host names Nothing"):
        assert part in message


@pytest.mark.parametrize("syntax", ["Lua", "Tcl"])
def test_a_hierarchy_shows_modules_as_their_compiler_and_mpi_are_loaded(bt, syntax):
    stand_in_toolchains(bt)
    bt.env |= {"BT_MODULE_NAMING_SCHEME": "HierarchicalMNS", "BT_MODULE_SYNTAX": syntax}
    bt.recipe("lib", toolchain=GCCCORE)
    path = bt.package(toolchain={"name": "gompi", "version": "2023a"}, dependencies=[("lib", "1.0")])
    bt("install", path)
    start = f"export MODULEPATH={bt.prefix}/modules/all/Core;"
    assert (
        bt.shell(f"{start} module load GCC; module load hello 2>/dev/null; echo $LOADEDMODULES")
        == "GCCcore/12.3.0:GCC/12.3.0\n"
    )
    assert bt.shell(f"{start} module load GCC OpenMPI hello; hello; echo $EBVERSIONLIB") == "hello\n1.0\n"
    assert bt.results("install", path) == {"hello/1.0-gompi-2023a": "present"}


def test_try_toolchain_takes_the_dependencies_along(bt):
    stand_in_toolchains(bt)
    old = {"name": "GCCcore", "version": "11.1.0"}
    bt.recipe("lib", toolchain=old)
    path = bt.recipe(toolchain=old, dependencies=[("lib", "1.0")])
    before = path.read_text()
    built = bt.results("install", path, "--try-toolchain=GCC,12.3.0")
    assert list(built) == ["GCCcore/12.3.0", "GCC/12.3.0", "lib/1.0-GCCcore-12.3.0", "demo/1.0-GCC-12.3.0"]
    assert path.read_text() == before


@pytest.mark.parametrize(("usempi", "package"), [(True, "FFTW.MPI"), (False, "FFTW")])
def test_the_fft_variables_name_the_package_that_easybuilds_do(bt, usempi, package):
    stand_in_toolchains(bt)
    gcc = ("GCC", "12.3.0")
    libraries = ("FlexiBLAS", "FFTW", "FFTW.MPI", "ScaLAPACK")
    for name in libraries:
        bt.recipe(name, "3", postinstallcmds=["cd %(installdir)s && mkdir lib include && touch lib/a include/a"])
    parts = [gcc, ("OpenMPI", "4.1", "", gcc), *((name, "3") for name in libraries)]
    bt("install", bt.recipe("foss", "2023a", easyblock="Toolchain", dependencies=parts))
    foss = {"toolchain": {"name": "foss", "version": "2023a"}, "toolchainopts": {"usempi": usempi}}
    theirs = dict(
        re.findall(r"export (FFTW?_..._DIR)='(.+)'", eb(bt, "-x", bt.recipe(easyblock="ConfigureMake", **foss)))
    )
    bt("install", bt.recipe(easyblock="BuildEnv", **foss))
    assert theirs["FFT_LIB_DIR"] == str(bt.software(f"{package}/3/lib"))
    assert theirs.items() <= bt.json("env", "demo")["variables"].items()
