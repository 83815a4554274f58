"""A report names all that stood in for what the recipes ask."""

import json
import subprocess
from xml.etree import ElementTree

import pytest

from buildtool.operations.request import InstallRequest
from buildtool.operations.slurm.job import JobOrder
from buildtool.reports.record import Record
from buildtool.scheduler.slurm.batch import Batch, joined

CUDA = "CUDA 12.9.1 was asked for, and the host's CUDA 13.0.88 was used"


@pytest.fixture(autouse=True)
def host_with_cuda(bt):
    (nvcc := bt.top / "cuda/bin/nvcc").parent.mkdir(parents=True)
    nvcc.write_text("#!/bin/sh\necho 'Cuda compilation tools, release 13.0, V13.0.88'\n")
    nvcc.chmod(0o755)
    bt.env["PATH"] = f"{nvcc.parent}:{bt.env['PATH']}"


def facts(record):
    entries = record["entries"]
    return {each["outcome"]["module"]: [tuple(one.values()) for one in each["stand_ins"]] for each in entries}


def test_every_view_names_the_hosts_packages_and_what_was_left_out(github, bt):
    github.alice("--new-pr", path := bt.recipe(dependencies=[("CUDA", "12.9.1"), ("zlib", "1.3")]))
    github.alice(path, "--use-host=CUDA", "--filter-deps=zlib", "-u", "--pr=1", "--dump-test-report=report.xml")
    (comment,) = github.comments()
    for text in (comment, github.report(comment)):
        assert f"- {CUDA}, for `demo/1.0`\n- zlib 1.3 was left out (filter-deps), for `demo/1.0`" in text
    properties = ElementTree.parse(bt.cwd / "report.xml").findall(".//property[@name='stand-in']")
    assert [each.get("value") for each in properties] == [
        f"{CUDA}, for demo/1.0",
        "zlib 1.3 was left out (filter-deps), for demo/1.0",
    ]
    bt("report", "show", "--dump-test-report=report.json")
    assert facts(json.loads((bt.cwd / "report.json").read_text())) == {
        "demo/1.0": [("demo/1.0", "CUDA", "12.9.1", "host", "13.0.88"), ("demo/1.0", "zlib", "1.3", "left out", "")]
    }


def test_what_an_installed_dependency_or_the_tested_install_took_is_named_without_those_settings(bt):
    low = bt.recipe("low", builddependencies=[("CUDA", "12.9.1")], dependencies=[("zlib", "1.3")])
    bt(bt.recipe("middle", dependencies=[("low", "1.0")]), "--use-host=CUDA", "--filter-deps=zlib")
    expected = [("low/1.0", "CUDA", "12.9.1", "host", "13.0.88"), ("low/1.0", "zlib", "1.3", "left out", "")]
    (bt.top / "cuda/bin/nvcc").unlink()
    assert facts(bt.json("install", bt.recipe(dependencies=[("middle", "1.0")]))) == {"demo/1.0": expected}
    assert facts(bt.json("test", low)) == {"low/1.0": expected}


@pytest.mark.parametrize(("command", "status"), [("true", 0), ("false", 1)])
def test_the_hosts_python_is_named_though_no_setting_asks_for_it_and_the_build_leaves_no_receipt(bt, command, status):
    given = {"easyblock": "PythonBundle", "sanity_check_paths": {"files": ["x"], "dirs": []}}
    bt(bt.recipe(**given, postinstallcmds=["touch %(installdir)s/x"]))
    bt(
        bt.recipe(**given, postinstallcmds=["touch %(installdir)s/x", command]),
        "--dump-test-report=report.md",
        status=status,
    )
    version = subprocess.check_output(["python3", "-V"], env=bt.env, text=True).split()[1]
    assert f"- the host's Python {version} was used, for `demo/1.0`\n" in (bt.cwd / "report.md").read_text()


def test_a_report_on_what_the_recipes_ask_names_nothing(bt):
    bt.recipe("CUDA", "12.9.1")
    path = bt.recipe(dependencies=[("CUDA", "12.9.1")])
    record = bt.json("install", path, "--use-host=CMake", "--filter-deps=zlib", "--dump-test-report=report.md")
    assert facts(record) == {"CUDA/12.9.1": [], "demo/1.0": []}
    assert "Not as the recipes ask" not in (bt.cwd / "report.md").read_text()


def test_a_record_that_is_joined_from_jobs_keeps_them(bt):
    path = bt.recipe(dependencies=[("CUDA", "12.9.1")])
    settings = {"prefix": str(bt.prefix), "use-host": "CUDA"}
    JobOrder(settings, InstallRequest(recipes=(str(path),)), only="demo/1.0").write(bt.top / "job.order")
    bt("jobs", "run", bt.top / "job.order")
    result = Record.read(bt.top / "job.json")
    joined(Batch((), False, result.replace(id="1", entries=())), [result], 1).write(bt.prefix / "runs/1.json")
    assert f"- {CUDA}, for `demo/1.0`\n" in bt("report", "show").stdout
