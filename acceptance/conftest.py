import pytest
from support.sandbox import Sandbox


@pytest.fixture
def bt(tmp_path):
    sandbox = Sandbox(tmp_path)
    yield sandbox
    sandbox.close()
