"""What the easyblocks of GCC, binutils, Perl and Python ask for. The acceptance suite builds the real software."""

import os
import re
import subprocess
import sys

import pytest
from support.easybuild import CORPUS
from support.recording import recorded, stand_ins

GCC = {"easyblock": "EB_GCC", "languages": ["c", "fortran"], "files": {"config.guess": "echo x86_64-pc-linux-gnu"}}
MAKEFILE_PL = r"""die @ARGV if grep /-Down/, @ARGV;
open F, '>Makefile';
print F 'all test install: ; touch TOP/extension.$@';
"""


def test_the_public_ucx_and_foss_recipes_from_2023a_on_lack_nothing(bt):
    def is_recent(path):
        compiler = re.search(r"GCCcore-(\d+)\.(\d+)", path.name)
        return tuple(map(int, compiler.groups())) >= (12, 3) if compiler else path.name >= "foss-2023"

    paths = [each for folder in ("u/UCX", "u/UCX-CUDA", "f/foss") for each in CORPUS.glob(f"{folder}/*.eb")]
    plan = bt.json("plan", *filter(is_recent, paths), f"--robot-paths={CORPUS}", "--ignore-osdeps", status=2)
    modules = {each["module"] for each in plan["packages"]}
    assert {"UCX/1.19.0-GCCcore-14.3.0", "foss/2023a", "foss/2026.1", "GCCcore/12.3.0"} <= modules
    assert {problem["kind"] for each in plan["packages"] for problem in each["problems"]} <= {"eula", "needs", "tool"}


@pytest.mark.parametrize(("profiled", "call"), [(False, "make BOOT_CFLAGS=-O2"), (True, "make profiledbootstrap")])
def test_gcc_bootstraps_outside_its_tree_with_its_libraries_inside(bt, profiled, call):
    look = "readlink %(start_dir)s{gmp,isl} > " + str(bt.top / "links") + " &&"
    calls = recorded(
        bt, "GCC", "14", others=["gmp-6", "isl-0"], withisl=True, profiled=profiled, prebuildopts=look, **GCC
    )
    assert calls[0].startswith("objects: configure --prefix=/GCC/14 --enable-languages=c,fortran --disable-multilib")
    assert not re.search("bootstrap|without-isl|offload", calls[0])
    assert "--with-local-prefix=/GCC/14" in calls[0].split()
    assert calls[1:] == [f"objects: {call}", "objects: make install"]
    assert [each.rpartition("/")[2] for each in (bt.top / "links").read_text().split()] == ["gmp-6", "isl-0"]


def test_gcc_offloads_with_a_second_compiler_on_installed_nvptx_tools(bt):
    calls = recorded(bt, "GCC", "14", others=["newlib-4", "nvptx-tools-2"], withnvptx=True, **GCC)
    assert calls[0].endswith("--enable-offload-targets=nvptx-none --without-cuda-driver")
    assert [" ".join(each.split()[:2]) for each in calls[2:]] == [
        *(f"objects-nvptx-{name}: {word}" for name in ("tools", "gcc") for word in ("configure", "make", "make")),
        "objects: make",
    ]
    assert {
        *("--enable-languages=c,fortran,lto", "--target=nvptx-none", "--with-build-time-tools=/GCC/14/nvptx-none/bin"),
        "--enable-as-accelerator-for=x86_64-pc-linux-gnu",
    } <= set(calls[5].split())


@pytest.mark.parametrize(("capabilities", "default"), [("9.0,8.6", "sm_80"), ("6.0", "sm_53")])
def test_gcc_offloads_by_default_for_the_oldest_gpu_of_the_site(bt, capabilities, default):
    pairs = (30, 30), (53, 53), (60, 53), (80, 80), (86, 80), (90, 80)
    table = "".join(f"march-map=sm_{gpu}\nTarget RejectNegative Alias(misa=,sm_{code})\n\n" for gpu, code in pairs)
    given = GCC | {"files": GCC["files"] | {"gcc/config/nvptx/nvptx.opt": table}, "withnvptx": True}
    setting = f"--cuda-compute-capabilities={capabilities}"
    calls = recorded(bt, "GCC", "14", setting, others=["newlib-4", "nvptx-tools-2"], **given)
    assert f"--with-arch={default}" in calls[5].split()
    assert bt.json("plan", "GCC", "--cuda-compute-capabilities=7.0")["packages"][0]["state"] == "installed"


@pytest.mark.parametrize(
    ("parameter", "message"),
    [("withisl", "needs isl-VERSION"), ("withnvptx", "needs newlib"), ("withamdgcn", "does not implement")],
)
def test_what_gcc_cannot_do_is_a_problem_in_the_plan(bt, parameter, message):
    assert message in bt("plan", bt.recipe(easyblock="EB_GCC", **{parameter: True}), status=2).stderr


def test_switching_off_what_is_not_implemented_is_no_problem(bt):
    plan = bt.json("plan", bt.recipe(easyblock="EB_GCC", withamdgcn=False, withcloog=False))
    assert plan["packages"][0]["problems"] == []


@pytest.mark.parametrize("kind", ["dependencies", "builddependencies"])
def test_binutils_links_to_zlib_only_where_its_module_loads_it(bt, kind):
    words = recorded(bt, "binutils", "2.40", files={"gold/README": ""}, **{kind: stand_ins(bt, "zlib")})[0].split()
    assert ("--with-system-zlib" in words) == (kind == "dependencies")
    assert {"--enable-gold", "--without-debuginfod", "--without-zstd", "--with-sysroot=/"} <= set(words)


def test_the_options_for_perl_itself_do_not_reach_its_modules(bt):
    module = bt.source("A-1.tar.gz", {"Makefile.PL": MAKEFILE_PL.replace("TOP", str(bt.top))})
    extension = ("A", "1", {"checksums": module["checksums"]})
    calls = recorded(bt, "Perl", "5.40.1", scripts=["Configure"], configopts="-Down", exts_list=[extension])
    assert re.fullmatch(r"perl-5.40.1: Configure -de -Dprefix=/Perl/5.40.1 .* -Dusethreads -Down", calls[0])
    assert calls[2:] == ["perl-5.40.1: make test_harness", "perl-5.40.1: make install"]
    assert (bt.top / "extension.install").exists()


@pytest.mark.parametrize(
    ("version", "options"),
    [
        ("3.13.1", "--enable-optimizations --with-lto --with-openssl=/OpenSSL/1"),
        ("2.7.18", "--enable-unicode=ucs4"),
    ],
)
def test_python_is_configured_for_its_version(bt, version, options):
    installs = f"mkdir -p lib/python{version.rpartition('.')[0]}"
    calls = recorded(bt, "Python", version, installs=installs, dependencies=stand_ins(bt, "OpenSSL"))
    assert calls[0].endswith(f"--enable-shared --with-ensurepip=upgrade {options}")


def test_python_finds_the_packages_of_ebpythonprefixes(bt):
    library = f"lib/python{sys.version_info[0]}.{sys.version_info[1]}"
    version = ".".join(map(str, sys.version_info[:3]))
    recorded(bt, "Python", version, installs=f"mkdir -p {library}")
    for name in ("first", "second"):
        (site := bt.top / name / library / "site-packages").mkdir(parents=True)
        (site / "which.py").write_text(f"print('{name}')")
    env = {"EBPYTHONPREFIXES": f"{bt.top}/first:{bt.top}/second"}
    env["PYTHONPATH"] = str(bt.software(f"Python/{version}/{library}"))
    assert subprocess.check_output([sys.executable, "-Bc", "import which"], env=os.environ | env) == b"first\n"


@pytest.mark.parametrize(
    ("configopts", "end"), [("-DA=1", "-- -DA=1"), ("--no-qt-gui -- -DA=1", "--no-qt-gui -- -DA=1")]
)
def test_cmake_passes_definitions_behind_the_options_of_its_script(bt, configopts, end):
    calls = recorded(bt, "CMake", "3.31", configopts=configopts, dependencies=stand_ins(bt, "cURL"))
    assert re.search(rf" --parallel=[12] --system-curl {end}$", calls[0])
