import pytest

CMAKE = """cmake_minimum_required(VERSION 3.13)
project(hello C)
include(GNUInstallDirs)
add_library(empty empty.c)
add_executable(hello ../hello.c)
enable_testing()
add_test(NAME runs COMMAND hello)
file(WRITE ${CMAKE_BINARY_DIR}/type ${CMAKE_BUILD_TYPE})
install(TARGETS hello empty)
install(FILES ${CMAKE_BINARY_DIR}/type DESTINATION .)
"""


@pytest.mark.parametrize(("options", "build_type"), [("", "Release"), ("-DCMAKE_BUILD_TYPE=Debug", "Debug")])
def test_cmake_configures_builds_tests_and_installs(bt, options, build_type):
    files = {"sub/CMakeLists.txt": CMAKE, "sub/empty.c": "int x;"}
    path = bt.package(
        files=files, easyblock="CMakeMake", srcdir="sub", build_shared_libs=True, runtest=True, configopts=options
    )
    assert bt.json("install", path)["entries"][0]["tests"]["cases"] == [{"name": "runs", "result": "passed"}]
    assert bt.software("hello/1.0/type").read_text() == build_type
    assert bt.software("hello/1.0/lib/libempty.so").exists()


def test_each_steps_options_surround_its_command(bt):
    options = {f"pre{step}opts": f"echo {step} >> {bt.top}/order &&" for step in ("config", "build", "test", "install")}
    bt("install", bt.package(runtest="hello", **options))
    assert (bt.top / "order").read_text().split() == ["config", "build", "test", "install"]


def test_an_option_that_configure_does_not_know_fails_the_build(bt):
    path = bt.package(configopts="--with-typo; echo 'configure: WARNING: unrecognized options: --with-typo'")
    assert "configure does not know --with-typo" in bt("install", path, status=1).stderr


def test_a_site_brings_its_own_easyblock(bt):
    (bt.cwd / "blocks.py").write_text(
        "from buildtool.build.api import TEXT, Parameter\nfrom easyblocks.bundle import Bundle\n"
        "class Greeter(Bundle):\n    parameters = {'greeting': Parameter(TEXT, 'hi', 'What to say.')}\n"
        "    def install(self, build):\n        (build.prefix / 'said').write_text(build['greeting'])\n"
    )
    bt("install", bt.recipe(easyblock="Greeter", greeting="%(name)s!"), "--include-easyblocks=*.py")
    assert bt.software("demo/1.0/said").read_text() == "demo!"
