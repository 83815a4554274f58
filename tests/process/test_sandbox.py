import os
import time

import pytest
from support.sandbox import is_alive

from buildtool.base.errors import BuildError
from buildtool.process import sandbox


def test_a_job_runs_in_a_child_and_waits_for_what_it_asks(tmp_path):
    def job(parent):
        parent.send("starting")
        parent.ask("answer")
        return os.getppid(), (tmp_path / "answer").read_text()

    def serve(name):
        time.sleep(0.1)
        (tmp_path / name).write_text(str(os.getpid()))

    heard = []
    assert sandbox.run(sandbox.Policy(), job, heard.append, serve) == (os.getpid(), str(os.getpid()))
    assert heard == ["starting"]


def test_a_request_that_fails_ends_the_child(tmp_path):
    def job(parent):
        parent.send(os.getpid())
        parent.ask("anything")
        (tmp_path / "went on").touch()

    def refuse(request):
        raise BuildError("refused")

    heard = []
    with pytest.raises(BuildError, match="refused"):
        sandbox.run(sandbox.Policy(), job, heard.append, refuse)
    assert not is_alive(heard[0])
    assert not (tmp_path / "went on").exists()


def test_a_job_does_not_start_without_its_mounts(tmp_path):
    policy = sandbox.Policy((sandbox.Mount(tmp_path / "absent", tmp_path),))
    with pytest.raises(sandbox.NoPrivateMounts):
        sandbox.run(policy, lambda parent: (tmp_path / "started").touch(), print, print)
    assert not (tmp_path / "started").exists()
