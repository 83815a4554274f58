"""The community's UCX recipe, from GCC up."""

import re
import shutil

from support.sandbox import OFFLINE

GCC, UCX, PERL = "GCCcore/14.2.0", "UCX/1.18.1-GCCcore-14.2.0", "Perl/5.40.1-GCCcore-14.2.0"
PROGRAMS = {
    "a_c": "#include <stdio.h>\nint main(void) { puts(__VERSION__); }",
    "a_cpp": '#include <format>\n#include <iostream>\nint main() { std::cout << std::format("{}\\n", __VERSION__); }',
    "a_f90": "use iso_fortran_env\nprint '(a)', compiler_version()\nend",
}


def test_gcc_compiles_its_three_languages(site):
    site.build("GCCcore-14.2.0")
    script = "cc a.c && ./a.out; g++ -std=c++20 a.cpp && ./a.out; gfortran a.f90 && ./a.out"
    assert site.run(f"binutils/2.44 {GCC}", script, **PROGRAMS) == "14.2.0\n14.2.0\nGCC version 14.2.0\n"


def test_perl_is_built_by_it_and_has_its_extensions(site):
    site.build(PERL.replace("/", "-"))
    said = site.run(PERL, "perl -MConfig -MTry::Tiny -MTerm::ReadKey -e 'print qq($^X $Config{gccversion})'")
    assert said == f"{site.software(PERL)}/bin/perl 14.2.0"


def test_ucx_is_compiled_by_it_and_runs_from_its_module(site):
    site.build(UCX.replace("/", "-"))
    comments = site.shell(f"readelf -p .comment {site.software(UCX)}/lib/libucp.so")
    assert "GCC: (GNU) 14.2.0" in comments
    assert site.run(UCX, "command -v ucx_info") == f"{site.software(UCX)}/bin/ucx_info\n"
    assert {"self", "tcp", "posix", "sysv"} <= set(re.findall(r"Transport: (\w+)", site.run(UCX, "ucx_info -d")))
    assert re.search(r"(?m)^Final: +10000 ", site.run(UCX, "ucx_perftest -l -t tag_lat -n 10000"))


def test_ucx_finds_its_libraries_by_rpath_alone(site):
    site.build(UCX.replace("/", "-"))
    found = dict(re.findall(r"(\w+)\.so\S* => (\S+)", site.shell(f"env -i ldd {site.software(UCX)}/bin/ucx_perftest")))
    assert found["libgomp"].startswith(str(site.software(GCC)))
    assert found["libucp"].startswith(str(site.software(UCX)))


def test_what_was_built_comes_back_from_the_binary_cache(site):
    site.build(UCX.replace("/", "-"))
    lost = [UCX, PERL, "binutils/2.44-GCCcore-14.2.0"]
    for module in lost:
        shutil.rmtree(site.software(module))
    assert site.results("install", *lost, "--origins=none", through=OFFLINE) == dict.fromkeys(lost, "restored")
