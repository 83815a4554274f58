"""Tests that need root, most of them to be two ordinary users in turn. Those users must be able to run this `bt`."""

import os
import tempfile
from pathlib import Path

import pytest
from support.sandbox import Sandbox


@pytest.fixture
def bt():
    assert os.geteuid() == 0, "run these as root"
    with tempfile.TemporaryDirectory(prefix="bt-") as top:  # pytest's own directories are closed to other users.
        os.chmod(top, 0o755)
        sandbox = Sandbox(Path(top))
        yield sandbox
        sandbox.close()
