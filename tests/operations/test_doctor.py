"""Each check of `bt doctor`: quiet where all is well, and with the way out where it is not."""

import shutil

import pytest
from support.nvml import pretend_gpus
from support.sandbox import WITHOUT_ROOT, write_files

from buildtool.operations import doctor
from buildtool.operations.observer import Observer
from buildtool.operations.workspace import open_workspace
from buildtool.settings.reading import read_settings


@pytest.fixture
def findings(bt):
    def examine(check, flags=(), **variables):
        with open_workspace(read_settings(dict(flags), bt.env | variables), Observer()) as workspace:
            return "\n".join(doctor.findings_of(check, workspace))

    return examine


def with_program(bt, name, script):
    write_files(bt.top, {f"bin/{name}": f"#!/bin/sh\n{script}\n"})
    (bt.top / "bin" / name).chmod(0o755)
    return f"{bt.top}/bin:{bt.env['PATH']}"


def test_settings(bt, findings):
    write_files(bt.top, {"hooks.py": "def parse_hook(ec): pass", "block.py": "import nothing"})
    assert findings(doctor.check_settings) == ""
    assert "/no/where is not a directory" in findings(doctor.check_settings, {"mirrors": "/no/where"})
    assert "written for EasyBuild" in findings(doctor.check_settings, {"hooks": f"{bt.top}/hooks.py"})
    assert "cannot be loaded" in findings(doctor.check_settings, {"include-easyblocks": f"{bt.top}/block.py"})
    assert "setting 'sysroot'" in findings(doctor.check_settings, EASYBUILD_SYSROOT="/other")


def test_tools(bt, findings):
    assert findings(doctor.check_tools) == ""
    assert "PATH has no gcc, g++, make, readelf, tar, patch" in findings(doctor.check_tools, PATH=str(bt.home))
    old = with_program(bt, "make", "echo GNU Make 3.82")
    assert "make 3.82 cannot share job slots" in findings(doctor.check_tools, PATH=old)


def test_compiler(bt, findings):
    assert findings(doctor.check_compiler) == ""
    headless = with_program(bt, "gcc", "echo 'stdio.h: No such file' >&2; exit 1")
    assert "stdio.h: No such file. Have gcc and libc's headers" in findings(doctor.check_compiler, PATH=headless)
    assert "without noexec" in findings(doctor.check_compiler, PATH=with_program(bt, "gcc", "touch a.out"))


def test_prefix(bt, findings):
    assert findings(doctor.check_prefix) == ""
    (closed := bt.top / "closed").mkdir(mode=0o555)  # Root may write there, so this goes through the command.
    checks = bt.json("doctor", f"--buildpath={closed}/build", through=WITHOUT_ROOT, status=2)["checks"]
    assert [each["findings"] for each in checks if each["check"] == "prefix"] == [
        [f"You cannot write to {closed}. Choose another --buildpath."]
    ]


def test_use_host(findings):
    assert findings(doctor.check_use_host, {"use-host": "GCCcore,make"}) == ""
    assert "The host has no Nothing" in findings(doctor.check_use_host, {"use-host": "make,Nothing"})


@pytest.mark.parametrize(("free", "said"), [(3 * 2**30, ""), (2**30, "The installpath has 1.0 GiB free")])
def test_disk_space(findings, monkeypatch, free, said):
    usage = shutil.disk_usage("/")._replace(free=free)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage)
    assert findings(doctor.check_disk_space).partition(". Make")[0] == said


def test_gpu_driver(bt):
    def said():
        return [each["findings"] for each in bt.json("doctor")["checks"] if each["check"] == "gpu-driver"]

    pretend_gpus(bt, ("NVIDIA H100", "9.0"))  # A stand-in for NVIDIA's library must be there when a process starts.
    assert said() == [[]]
    pretend_gpus(bt, status=18)
    assert "ask an administrator to look at nvidia-smi" in said()[0][0]


def test_live_rebuilds(findings):
    assert findings(doctor.check_live_rebuilds) == ""
    assert "Rebuild when it is idle" in findings(doctor.check_live_rebuilds, {"mount-namespace": "false"})


def test_modules(bt, findings):
    modules = f"{bt.prefix}/modules/all"
    assert findings(doctor.check_modules, LMOD_CMD="lmod", MODULEPATH=f"/other:{modules}") == ""
    assert "no module command" in findings(doctor.check_modules)
    assert "Set module-syntax to Tcl" in findings(doctor.check_modules, MODULES_CMD="modulecmd")
    hierarchy = {"module-naming-scheme": "HierarchicalMNS"}
    assert f"module use {modules}/Core" in findings(
        doctor.check_modules, hierarchy, LMOD_CMD="lmod", MODULEPATH=modules
    )


def test_easybuild_locks(bt, findings):
    assert findings(doctor.check_easybuild_locks) == ""
    bt.software(".locks/some.lock").mkdir(parents=True)
    assert "some.lock. If no eb is running, remove it" in findings(doctor.check_easybuild_locks)
