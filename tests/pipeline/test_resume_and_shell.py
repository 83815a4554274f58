"""`--resume` and `bt shell`."""

import subprocess

import pytest
from support.sandbox import HELLO


def counting(bt, **options):
    steps = {f"pre{step}opts": f"echo {step} >> {bt.top}/steps &&" for step in ("config", "build", "install")}
    return bt.package(**steps | options)


def steps(bt):
    done = (bt.top / "steps").read_text().split()
    (bt.top / "steps").unlink()
    return done


@pytest.mark.parametrize(
    ("fault", "change", "again"),
    [
        ({"buildopts": "&& false"}, {}, ["build", "install"]),
        ({"sanity_check_commands": ["false"]}, {}, ["install"]),
        ({"buildopts": "&& false"}, {"configopts": "--new"}, ["config", "build", "install"]),
        ({"installopts": "&& false"}, {"files": {"NEWS": "new"}}, ["config", "build", "install"]),
        (
            {"installopts": "&& false", "buildopts": "&& touch %(installdir)s/x"},
            {"buildopts": "&& touch %(installdir)s/x"},
            ["config", "build", "install"],
        ),
    ],
)
def test_resume_goes_on_from_the_failed_step_if_all_before_it_is_unchanged(bt, fault, change, again):
    bt("install", counting(bt, **fault), status=1)
    steps(bt)
    bt("install", counting(bt, **change), "--resume")
    assert steps(bt) == again
    assert bt.shell("module load hello; hello") == "hello\n"


def test_resume_starts_again_on_a_dependency_that_was_rebuilt(bt):
    needs = {"dependencies": [("lib", "1.0")]}
    bt("install", bt.recipe("lib"), counting(bt, installopts="&& false", **needs), status=1)
    bt("install", "lib", "--rebuild")
    assert "starting again" in bt("install", counting(bt, **needs), "--resume").stderr


def test_a_shell_has_the_builds_directory_and_environment_and_cannot_harm_the_install(bt):
    bt.recipe("tool")
    bt("install", bt.package())
    path = bt.package(builddependencies=[("tool", "1.0")], files={"hello.c": "broken"})
    bt.env |= {"BT_KEEP_ENV": "MY_TOKEN", "MY_TOKEN": "hunter2hunter2"}
    assert "bt shell hello/1.0" in bt("install", path, status=1).stderr
    assert "hunter2" not in next(bt.prefix.glob("build/*/progress.json")).read_text()
    script = "echo 'int main() {}' > hello.c; make -s && make -s install; echo $EBVERSIONTOOL $MY_TOKEN; exit 5"
    shell = bt.start("shell", "hello", stdin=subprocess.PIPE)
    assert (shell.communicate(script)[0], shell.returncode) == ("1.0 hunter2hunter2\n", 5)
    assert bt.shell("module load hello; hello") == "hello\n"


def test_a_failed_rebuild_goes_on_after_its_extension_is_mended_and_gets_no_cache_key(bt):
    options = {**bt.source("more.tar.gz", HELLO), "prebuildopts": f"test ! -e {bt.top}/broken &&"}
    path = counting(bt, exts_defaultclass="ConfigureMake", exts_list=[("more", "1", options)])
    bt("install", path), (bt.top / "broken").touch()
    bt("install", path, "--rebuild", status=1), (bt.top / "broken").unlink()
    assert "going on from the install step" in bt("install", path, "--resume").stderr
    assert bt.json("cache", "push", f"--to={bt.top}/cache")["packages"] == {}


def test_a_build_does_not_wipe_the_directory_under_a_shell(bt):
    bt("install", bt.package(buildopts="&& false"), status=1)
    shell = bt.start("shell", stdin=subprocess.PIPE)
    shell.stderr.readline()
    assert "a 'bt shell' is open" in bt("install", bt.package(), status=3).stderr
