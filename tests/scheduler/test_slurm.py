import re
import subprocess
import sys
import sysconfig

import pytest
from support.linked import library, program, says
from support.sandbox import ROOT, gate, let_through, reached, wait_for
from support.slurm import BIN, Cluster, link_clusters

pytestmark = pytest.mark.xdist_group("slurm")


@pytest.fixture(scope="module")
def cluster():
    with Cluster() as running:
        yield running


@pytest.fixture
def slurm(bt, cluster):
    bt.env |= cluster.env | {"BT_PARALLEL": None}
    return cluster


def spying(bt, program, script):
    (bt.top / "spies").mkdir(exist_ok=True)
    (bt.top / "spies" / program).write_text(f'#!/bin/sh\n{script}\nexec {BIN / program} "$@"\n')
    (bt.top / "spies" / program).chmod(0o755)
    bt.env["PATH"] = f"{bt.top}/spies:{bt.env['PATH']}"


def test_a_plan_is_built_in_jobs_without_network_or_token_and_ends_in_one_record(bt, slurm, server):
    bt.recipe("lib", postinstallcmds=[f"echo %(parallel)s > {bt.top}/jobs; env > {bt.top}/environ"])
    path = bt.package(dependencies=[("lib", "1.0")], source_urls=[server.url])
    server.answers["/hello-1.0.tar.gz"] = [(bt.sources / "hello-1.0.tar.gz").read_bytes()]
    (bt.sources / "hello-1.0.tar.gz").unlink()
    spying(bt, "squeue", f"echo >> {bt.top}/queries")
    secret = {"GITHUB_TOKEN": "hunter2hunter2", "BT_KEEP_ENV": "GITHUB_*"}
    record = bt.json(
        "install", path, "--job", "--job-cores=1", "--job-max-walltime=1", "--origins=upstream", env=secret
    )
    assert [(each["outcome"]["module"], each["outcome"]["result"]) for each in record["entries"]] == [
        ("lib/1.0", "built"),
        ("hello/1.0", "built"),
    ]
    assert bt.shell("module load hello; hello") == "hello\n"
    assert ((bt.top / "jobs").read_text(), len(server.requests)) == ("1\n", 1)
    assert "CC=gcc" in (bt.top / "environ").read_text()
    assert "hunter2" not in (bt.top / "environ").read_text() + next(bt.prefix.glob("runs/jobs/*/job.sh")).read_text()
    assert len((bt.top / "queries").read_text()) <= record["seconds"] / 2 + 3
    assert [each["id"] for each in bt.json("report", "list")["runs"]] == [record["id"]]
    assert "nothing to build" in bt("install", path, "--job").stdout


def test_a_failed_parent_cancels_its_dependents_and_the_next_run_does_what_is_left(bt, slurm):
    bt.recipe("good"), bt.recipe("bad", postinstallcmds=["echo a.c:1:1: error: no; false"])
    bt.recipe("middle", dependencies=[("bad", "1.0")])
    path = bt.recipe(dependencies=[("good", "1.0"), ("middle", "1.0")])
    done = bt("install", path, "--job", status=1)
    assert "a.c:1:1: error: no" in done.stderr
    assert "1 built, 1 failed, 2 skipped" in done.stdout
    wait_for(lambda: not slurm("squeue", "--noheader"))
    bt.recipe("bad")
    assert list(bt.results("install", path, "--job")) == ["bad/1.0", "middle/1.0", "demo/1.0"]


@pytest.mark.parametrize(
    ("blow", "cause"),
    [
        (["scancel", "{id}"], "was cancelled"),
        (["scontrol", "update", "job={id}", "EndTime=now+1"], "reached its time limit"),
        (["scontrol", "update", "node={node}", "state=down", "reason=test"], "lost its node"),
    ],
)
def test_a_job_that_is_ended_is_reported_as_what_it_is(bt, slurm, blow, cause):
    path = bt.recipe(postinstallcmds=[gate(bt.top / "g")])
    process = bt.start("install", path, "--job", "--job-max-walltime=1")
    reached(bt.top / "g")
    id, node = slurm("squeue", "--noheader", "--states=running", "--format=%i %N").split()
    slurm(*(word.format(id=id, node=node) for word in blow))
    said = process.communicate(timeout=150)[1]
    slurm("scontrol", "update", f"node={node}", "state=resume", check=False)
    assert (process.returncode, cause in said, "The surroundings failed" in said) == (3, True, True), said
    let_through(bt.top / "g")
    assert bt.results("install", path, "--job")["demo/1.0"] in ("built", "present")


def test_a_submission_that_fails_half_way_leaves_no_job(bt, slurm):
    paths = [bt.recipe(name, postinstallcmds=["sleep 100"]) for name in ("one", "two", "three")]
    assert "sbatch refused" in bt("install", *paths, "--job", "--job-partition=none", status=3).stderr
    spying(bt, "sbatch", 'case "$*" in *name=three*) echo quota >&2; exit 1; esac')
    assert "Cancelled the 2 jobs" in bt("install", *paths, "--job", status=3).stderr
    wait_for(lambda: not slurm("squeue", "--noheader"), 30)


def test_a_detached_run_is_shown_followed_and_cancelled(bt, slurm):
    bt.recipe("lib", postinstallcmds=[gate(bt.top / "g")])
    run = bt("install", bt.recipe(dependencies=[("lib", "1.0")]), "--job", "--detach").stdout.strip()
    reached(bt.top / "g")
    assert [each["state"] for each in bt.json("jobs")["jobs"]] == ["running", "pending"]
    assert bt("jobs", "cancel", run).stdout == "cancelled 2 jobs\n"
    assert bt.results("jobs", "follow", status=3)["lib/1.0"] == "failed"
    let_through(bt.top / "g")
    bt("install", "demo", "--job", "--detach")
    assert bt.results("jobs", "follow") == {"lib/1.0": "built", "demo/1.0": "built"}


def test_a_report_from_jobs_has_the_checks_that_only_reports_get(bt, slurm):
    path = bt.recipe(trials=[{"name": "long one", "command": "true", "on_request": True}])
    bt("install", path, "--job", "--dump-test-report=r.md")
    assert "| long one | passed |" in (bt.cwd / "r.md").read_text()


def test_what_a_node_lacks_is_found_by_its_job(bt, slurm):
    assert "needs 900T of memory" in bt("install", bt.recipe(needs={"memory": "900T"}), "--job", status=2).stderr


def test_a_pull_request_gets_a_comment_from_each_node(bt, slurm, gitea):
    bt.env["BT_KEEP_ENV"] = "SLURMD_NODENAME"
    (bt.home / "diary").touch()
    commands = [f"! test -e {bt.home}/diary", "test $SLURMD_NODENAME != n2"]
    path = bt.package(dependencies=[("base", "1.0")], postinstallcmds=commands)
    gitea.alice("--new-pr", path)
    assert "no partition or node 'n9'" in gitea.bob("--from-pr=1", "--job", "--on=n9", status=2).stderr
    done = gitea.bob("--from-pr", "1", "--upload-test-report", "--job", "--on", "n1,n2,other", status=1)
    assert re.search(r"n1 +n2 +other\nbase/1.0 +built +built +built\nhello/1.0 +built +failed +built\n", done.stdout)
    comments = gitea.comments()
    assert [each.splitlines()[1] for each in comments] == ["**SUCCESS**", "**FAILED**", "**SUCCESS**"]
    assert all(
        f"Tested commit {gitea.head()[:7]}" in each and str(bt.top) not in gitea.report(each) for each in comments
    )
    assert all("| Sandbox | isolated |" in gitea.report(each) for each in comments)
    assert sorted(path.parts[-6] for path in bt.prefix.glob("on/*/software/hello/1.0/bin/hello")) == ["n1", "other"]
    gitea.bob("jobs", "follow", "--upload-test-report", status=1)
    assert len(gitea.comments()) == 3


@pytest.fixture(scope="module")
def far_cluster():
    with Cluster() as running:
        yield running


@pytest.fixture
def far(bt, slurm, far_cluster):
    link_clusters(bt.top / "linked", far=far_cluster, near=slurm)
    bt.env["PATH"] = f"{bt.top}/linked:{bt.env['PATH']}"
    return far_cluster


@pytest.mark.parametrize("variable", ["SLURM_CLUSTERS", "SBATCH_CLUSTERS"])
def test_a_run_stays_with_the_cluster_that_took_its_first_job(bt, slurm, far, variable):
    bt.recipe("lib", postinstallcmds=[gate(bt.top / "g")])
    bt("install", bt.recipe(dependencies=[("lib", "1.0")]), "--job", "--detach", env={variable: "far,near"})
    reached(bt.top / "g")
    assert (bt.top / "linked/asked").read_text() == "sbatch far,near\nsbatch far\n"
    assert sorted(far("squeue", "--noheader", "--format=%j").split()) == ["demo/1.0", "lib/1.0"]
    for later in ({}, {"SLURM_CLUSTERS": "near"}):
        assert [each["state"] for each in bt.json("jobs", env=later)["jobs"]] == ["running", "pending"]
    assert bt("jobs", "cancel").stdout == "cancelled 2 jobs\n"
    assert "was cancelled" in bt("jobs", "follow", status=3).stderr
    wait_for(lambda: not far("squeue", "--noheader"))


def test_the_names_of_on_are_those_of_the_chosen_cluster(bt, far):
    bt("install", bt.recipe(), "--job", "--on=other", env={"SBATCH_CLUSTERS": "far"})
    assert set((bt.top / "linked/asked").read_text().splitlines()) == {"sinfo far", "sbatch far", "squeue far"}


def test_variables_do_not_hide_multiply_or_wait_for_jobs(bt, slurm):
    bt.env |= {"SBATCH_WAIT": "1", "SBATCH_ARRAY_INX": "1-2", "SBATCH_PARTITION": "other", "BT_KEEP_ENV": "S*"}
    bt.env |= {"SQUEUE_PARTITION": "main", "SQUEUE_NAMES": "none", "SCANCEL_STATE": "PENDING"}
    process = bt.start("install", bt.recipe(postinstallcmds=[gate(bt.top / "g")]), "--job", "--detach")
    assert process.wait(timeout=60) == 0
    reached(bt.top / "g")
    assert slurm("squeue", "--noheader", "--partition=other", "--format=%j %K") == "demo/1.0 N/A\n"
    assert [each["state"] for each in bt.json("jobs")["jobs"]] == ["running"]
    bt("jobs", "cancel")
    wait_for(lambda: not slurm("squeue", "--noheader"))


@pytest.mark.parametrize("found_by", ["PYTHONPATH", "the current directory"])
def test_jobs_find_a_bt_that_is_not_installed_in_its_python(bt, slurm, found_by):
    (bt.cwd / "libraries").symlink_to(sysconfig.get_path("purelib"))
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", bt.top / "bare"], check=True)
    path, cwd = f"libraries:{ROOT}", bt.cwd
    if found_by == "the current directory":
        path, cwd = str(bt.cwd / "libraries"), ROOT
    command = [bt.top / "bare/bin/python", "-m", "buildtool", "install", bt.recipe(), "--job"]
    env = {name: value for name, value in bt.env.items() if value} | {"PYTHONPATH": path}
    done = subprocess.run(command, env=env, cwd=cwd, capture_output=True, text=True)
    assert (done.returncode, "1 built" in done.stdout) == (0, True), done.stderr


def limit_submitted_jobs(bt, most):
    """As slurmdbd's MaxSubmitJobs would."""
    refusal = (
        "sbatch: error: AssocMaxSubmitJobLimit\nsbatch: error: Batch job submission failed: Job violates "
        "accounting/QOS policy (job submit limit, user's size and/or time limits)"
    )
    spying(bt, "sbatch", f'[ $({BIN}/squeue --noheader | wc -l) -lt {most} ] || {{ echo "{refusal}" >&2; exit 1; }}')


def test_a_plan_over_the_submit_limit_is_submitted_as_its_jobs_end(bt, slurm):
    limit_submitted_jobs(bt, 2)
    bt.recipe("a"), bt.recipe("bad", postinstallcmds=["false"]), bt.recipe("b", dependencies=[("a", "1.0")])
    bt.recipe("c", dependencies=[("a", "1.0"), ("b", "1.0")]), bt.recipe("d", dependencies=[("bad", "1.0")])
    assert bt.results("install", "a", "bad", "c", "d", "--job", status=1) == {
        **dict.fromkeys(["a/1.0", "b/1.0", "c/1.0"], "built"),
        "bad/1.0": "failed",
        "d/1.0": "skipped",
    }


def detached_over_the_limit(bt, slurm, *options, env=()):
    wait_for(lambda: not slurm("squeue", "--noheader"))
    limit_submitted_jobs(bt, 1)
    bt.recipe("lib", postinstallcmds=[gate(bt.top / "g")])
    done = bt("install", bt.recipe(dependencies=[("lib", "1.0")]), "--job", "--detach", *options, env=env)
    assert f"only while you run: bt jobs follow {done.stdout.strip()}" in done.stderr
    reached(bt.top / "g")
    assert [each["state"] for each in bt.json("jobs")["jobs"]] == ["running", "unsubmitted"]


def test_following_submits_the_rest_once_and_as_the_run_asked(bt, slurm):
    detached_over_the_limit(bt, slurm, "--job-cores=2", env={"SBATCH_PARTITION": "other"})
    limit_submitted_jobs(bt, 9)
    followers = [bt.start("jobs", "follow") for _ in range(2)]
    wait_for(lambda: "demo" in slurm("squeue", "--noheader", "--format=%j"))
    let_through(bt.top / "g")
    assert [("2 built" in each.communicate(timeout=90)[0], each.returncode) for each in followers] == [(True, 0)] * 2
    jobs = slurm("squeue", "--noheader", "--states=all", "--format=%k|%j %P %c").splitlines()
    run = f"bt {bt.json('jobs')['run']}|"
    assert sorted(each.removeprefix(run) for each in jobs if run in each) == ["demo/1.0 other 2", "lib/1.0 other 2"]


def test_cancelling_drops_what_is_not_yet_submitted(bt, slurm):
    wait_for(lambda: not slurm("squeue", "--noheader"))
    limit_submitted_jobs(bt, 1)
    paths = [bt.recipe("first", postinstallcmds=[gate(bt.top / "g")]), bt.recipe("second")]
    process = bt.start("install", *paths, "--job")
    reached(bt.top / "g")
    assert bt("jobs", "cancel").stdout == "cancelled 1 job\nthe rest will not be submitted\n"
    assert "cancelled before it was submitted" in process.communicate(timeout=90)[1]
    assert (process.returncode, bt.software("second").exists()) == (3, False)


def test_a_limit_that_no_job_of_ones_own_will_lift_is_an_error(bt, slurm):
    wait_for(lambda: not slurm("squeue", "--noheader"))
    limit_submitted_jobs(bt, 0)
    assert "AssocMaxSubmitJobLimit" in bt("install", bt.recipe(), "--job", status=3).stderr


def test_dependents_are_rebuilt_in_one_job_and_clean_leaves_a_run_that_has_jobs(bt, slurm):
    library(bt)
    bt("install", program(bt))
    path = library(bt, "two", soname=2, postinstallcmds=[gate(bt.top / "gate")])
    assert list(bt.json("install", path, "--rebuild-dependents", "--job", "--detach")["jobs"]) == ["all"]
    reached(bt.top / "gate")
    assert "Slurm still has jobs of it" in bt("clean", "--older-than=0").stderr
    let_through(bt.top / "gate")
    assert bt.results("jobs", "follow") == {"word/1.0": "built", "app/1.0": "built"}
    assert says(bt) == "two"
