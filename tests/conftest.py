import pytest
from hypothesis import HealthCheck, settings
from support.gitea import Gitea
from support.github import GitHub
from support.project import Project
from support.sandbox import Sandbox
from support.web import Server

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture
def bt(tmp_path):
    sandbox = Sandbox(tmp_path)
    yield sandbox
    sandbox.close()


@pytest.fixture
def server():
    with Server() as running:
        yield running


@pytest.fixture(scope="session")
def gitea_server(tmp_path_factory):
    with Gitea(tmp_path_factory.mktemp("gitea")) as running:
        yield running


@pytest.fixture
def gitea(gitea_server, bt):
    return Project(gitea_server, bt)


@pytest.fixture
def github(bt):
    with GitHub(bt.top / "github") as running:
        yield Project(running, bt)
    assert not running.violations


@pytest.fixture(params=["gitea", "github"])
def project(request):
    return request.getfixturevalue(request.param)
