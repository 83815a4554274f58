import pytest
from hypothesis import HealthCheck, settings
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
