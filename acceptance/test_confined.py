"""Real work in each kind of sandbox, with nothing opened for it: UCX, MPI, and clusters of Spark and Ray."""

import json
import shutil

import pytest
from support.github import GitHub
from support.kernels import kernel_with
from support.mpich import RANKS, unpack_mpich
from support.project import Project
from support.sandbox import ROOT, WITHOUT_ROOT, Sandbox

KINDS = ("namespaces", "landlock", "isolated")
TWO_PROCESSES = """set -e
export UCX_TLS={transports} UCX_PROTO_INFO=y
test="ucx_perftest -t tag_bw -s 1048576 -n 50 -p $(shuf -i 20000-30000 -n 1)"
timeout 60 $test > server.txt 2>&1 &
until timeout 60 $test 127.0.0.1 > client.txt 2>&1; do kill -0 $!; sleep 0.2; done
wait $!
grep -h {transport} server.txt client.txt
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    bt = Sandbox(tmp_path_factory.mktemp("confined"))
    bt.reach_registries()
    bt.env |= {"BT_SANDBOX_ALLOW": None, "BT_ORIGINS": "apt,pip,conda"}
    yield bt
    bt.close()


@pytest.fixture
def install(site, tmp_path):
    """Build a recipe in one kind of sandbox, as an ordinary user. Gives its entry of the record."""

    def install(kind, recipe):
        if kind == "isolated":
            shutil.rmtree(site.top / "bobs checkout", ignore_errors=True)
            with GitHub(tmp_path / "github") as forge:
                project = Project(forge, site)
                done = project.bob(project.offer(recipe), "--rebuild", "--json", through=WITHOUT_ROOT)
        else:
            through = [*WITHOUT_ROOT, *kernel_with(kind, tmp_path)]
            done = site("install", recipe, "--rebuild", "--json", through=through)
        entry = json.loads(done.stdout)["entries"][-1]
        assert (entry["outcome"]["result"], entry["outcome"]["sandbox"]) == ("built", kind)
        return entry

    return install


def shipped(site, pattern, text=""):
    original = next(ROOT.glob(f"easyconfigs/*/*/{pattern}"))
    (site.cwd / original.name).write_text(f"{original.read_text()}\n{text}\n")
    return site.cwd / original.name


def test_ucx_builds_as_a_pull_request(site, install):
    install("isolated", shipped(site, "UCX-1.18.1.eb"))


@pytest.mark.parametrize("kind", KINDS)
def test_two_processes_of_ucx_talk_over_shared_memory_and_cma(site, install, kind):
    routes = {"posix": "posix", "sysv": "sysv", "cma": "posix,cma"}
    commands = [TWO_PROCESSES.format(transport=name, transports=given) for name, given in routes.items()]
    install(kind, site.recipe(f"talk{kind}", dependencies=[("UCX", "1.18.1")], postinstallcmds=commands))


@pytest.fixture(scope="module")
def mpich(site):
    """It lies in the install tree, which every build sees."""
    site("install", site.recipe("mpich"))
    unpack_mpich(site.software("mpich/1.0"))
    return "mpich", "1.0"


@pytest.mark.parametrize("kind", KINDS)
def test_two_mpi_ranks_add_up(site, install, mpich, kind):
    command = """export PATH=$EBROOTMPICH/usr/bin:$PATH LD_LIBRARY_PATH=$EBROOTMPICH/usr/lib/$(gcc -print-multiarch)
        mpicc ranks.c -o ranks && test "$(timeout 120 mpirun -n 2 ./ranks)" = 22"""
    parameters = site.source("ranks.tar.gz", {"ranks.c": RANKS}) | {"dependencies": [mpich]}
    parameters |= {"postinstallcmds": [command], "sanity_check_paths": {"files": ["ranks.c"], "dirs": []}}
    install(kind, site.recipe(f"ranks{kind}", easyblock="Tarball", **parameters))


@pytest.mark.parametrize("kind", ["landlock", "isolated"])
@pytest.mark.parametrize("name", ["Spark", "Ray"])
def test_a_cluster_runs_its_job(site, install, name, kind):
    """tests/easyblocks/test_clusters.py has the same with namespaces."""
    install(kind, shipped(site, f"{name}-[0-9]*.eb"))
    through = [*WITHOUT_ROOT, *kernel_with(kind if kind == "landlock" else "both", site.top)]
    outcome = site.json("test", name, through=through)["entries"][0]["outcome"]
    assert outcome["sandbox"] == kind
    assert "passed" in [each["result"] for each in outcome["trials"]]
