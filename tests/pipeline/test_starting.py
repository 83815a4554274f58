"""Installed binaries and scripts start, or the install says why not."""

import subprocess

import pytest
from support.linked import library, program, says

AROUND_THE_WRAPPER = "env -i PATH=/usr/bin:/bin gcc hello.c -L$EBROOTWORD/lib -lword"


def rpath(path):
    lines = subprocess.run(["readelf", "-d", path], capture_output=True, text=True, check=True).stdout
    return lines.partition("path: [")[2].partition("]")[0].split(":")


def test_a_link_through_a_response_file_gets_an_rpath(bt):
    library(bt)
    response = """echo "hello.c -o hello -L '$EBROOTWORD/lib' -lword" > arguments"""
    bt("install", program(bt, build_cmd=f"{response} && gcc @arguments", buildopts=None))
    assert says(bt) == "one"


def test_a_program_that_lacks_an_rpath_and_needs_one_fails_the_install(bt):
    library(bt)
    unwrapped = {"build_cmd": f"{AROUND_THE_WRAPPER} -o hello", "buildopts": None}
    assert "bin/hello has no RPATH, and finds libword.so.1" in bt("install", program(bt, **unwrapped), status=1).stderr
    bt("install", program(bt, **unwrapped), "--disable-rpath")
    bt("test", "app")
    bt("install", program(bt, "exempt", check_readelf_rpath=False, **unwrapped))


def test_a_program_deeper_in_the_prefix_that_cannot_start_alone_is_named(bt):
    library(bt)
    commands = ["mkdir -p %(installdir)s/libexec/app", f"{AROUND_THE_WRAPPER} -o %(installdir)s/libexec/app/tool"]
    assert "libexec/app/tool has no RPATH" in bt("install", program(bt, postinstallcmds=commands)).stderr


def test_the_build_directory_and_stubs_are_taken_out_of_an_rpath(bt):
    library(bt)
    linking = 'LIBS="-lword -Wl,-rpath,$PWD/.libs,-rpath,/kept,-rpath,/opt/cuda/stubs"'
    bt("install", program(bt, buildopts=linking))
    assert rpath(bt.software("app/1.0/bin/hello"))[:2] == ["/kept", str(bt.software("app/1.0/lib"))]
    assert says(bt) == "one"


def script(bt, how, arguments=""):
    """A script whose interpreter is in a dependency, in a prefix that is too long for a '#!' line."""
    bt.prefix = bt.top / ("d" * 130) / ("e" * 130)
    bt.env |= {"BT_PREFIX": str(bt.prefix), "BT_SOURCEPATH": str(bt.sources)}
    bt.recipe("shell", postinstallcmds=["mkdir %(installdir)s/bin && cp /bin/sh %(installdir)s/bin/mysh"])
    write = f"""printf '#!%s\\necho started $-\\n' "$EBROOTSHELL/bin/mysh{arguments}" > bin/s && chmod 555 bin/s"""
    return bt.recipe(postinstallcmds=[f"cd %(installdir)s && mkdir bin && {write}"], **{how: [("shell", "1.0")]})


@pytest.mark.parametrize(("arguments", "output"), [("", "started\n"), (" -e", "started e\n")])
def test_a_first_line_that_is_too_long_is_shortened(bt, arguments, output):
    bt("install", script(bt, "dependencies", arguments))
    assert bt.shell("""module load demo; python3 -c 'import os; os.execvp("s", ["s"])'""") == output


def test_one_that_cannot_be_shortened_fails_the_install(bt):
    assert "bin/s cannot start" in bt("install", script(bt, "builddependencies"), status=1).stderr
