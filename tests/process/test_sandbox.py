"""The line between a confined child and its parent."""

import contextlib
import os
import pickle
import time
from pathlib import Path
from typing import NamedTuple

import pytest

from buildtool.base.errors import BuildError, ExternalError
from buildtool.process import sandbox
from buildtool.process.confinement.policy import Mount, Policy
from buildtool.process.events import Notice, Waiting


class Answer(NamedTuple):
    name: str


@pytest.fixture
def policy(tmp_path):
    (tmp_path / "temporary").mkdir()
    return Policy("namespaces", tmp_path / "temporary", writable=(tmp_path,))


def test_a_job_runs_in_a_child_and_waits_for_what_it_asks(policy, tmp_path):
    def job(parent):
        parent.send(Notice("starting"))
        parent.ask(Answer("answer"))
        return f"{os.getpid()} {(tmp_path / 'answer').read_text()}"

    def serve(request):
        time.sleep(0.1)
        (tmp_path / request.name).write_text(str(os.getpid()))

    heard = []
    child, server = sandbox.run(policy, job, str, sandbox.Ties([Notice], heard.append, [Answer], serve)).split()
    assert child != server == str(os.getpid())
    assert heard == [Notice("starting")]


def test_a_request_that_fails_ends_the_child(policy, tmp_path):
    def job(parent):
        parent.send(Notice(str(os.getpid())))
        parent.ask(Answer("anything"))
        (tmp_path / "went on").touch()

    def refuse(request):
        raise BuildError("refused")

    heard = []
    with pytest.raises(BuildError, match="refused"):
        sandbox.run(policy, job, type(None), sandbox.Ties([Notice], heard.append, [Answer], refuse))
    assert not os.path.exists(f"/proc/{heard[0].text}")
    assert not (tmp_path / "went on").exists()


def test_a_job_does_not_start_without_its_mounts(policy, tmp_path):
    policy = policy.replace(mounts=(Mount(tmp_path / "absent", tmp_path / "place"),))
    with pytest.raises(ExternalError, match=r"the sandbox could not be set up: .*absent"):
        sandbox.run(policy, lambda parent: (tmp_path / "started").touch(), type(None), sandbox.Ties())
    assert not (tmp_path / "started").exists()


@pytest.mark.parametrize("message", [Waiting("of a kind that it may not send"), Notice(["of another type"])])
def test_a_message_that_is_not_expected_reaches_nobody(policy, message):
    heard = []
    with pytest.raises(BuildError, match="a message that it cannot read"):
        sandbox.run(policy, lambda parent: parent.send(message), type(None), sandbox.Ties([Notice], heard.append))
    assert not heard


def test_a_pickle_that_the_child_writes_to_its_descriptors_is_not_run(policy, tmp_path):
    class Touching:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    def job(parent):
        data = pickle.dumps(Touching())
        for descriptor in map(int, os.listdir("/proc/self/fd")):
            with contextlib.suppress(OSError):
                os.write(descriptor, len(data).to_bytes(4) + data)

    with open(tmp_path / "the parent's", "wb"), pytest.raises(BuildError, match="a message that it cannot read"):
        sandbox.run(policy, job, type(None), sandbox.Ties())
    assert not (tmp_path / "ran").exists()
    assert not (tmp_path / "the parent's").read_bytes()
