"""Run a job in a child process under a policy. All code of recipes, easyblocks and step hooks goes through `run`."""

from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import NamedTuple, TypeVar

from buildtool.base.errors import ExternalError
from buildtool.base.frozen import Frozen
from buildtool.process.private_mounts import mount_privately
from buildtool.process.worker import Send, die_with_parent, in_child

_T = TypeVar("_T")


class Mount(NamedTuple):
    """A directory that the child sees in the place of another."""

    source: Path
    target: Path


class Policy(Frozen):
    """How the child's view of the machine differs from its parent's."""

    mounts: tuple[Mount, ...] = ()


class NoPrivateMounts(ExternalError):
    """The kernel does not allow the policy's mounts. The job has not started."""


class _Request(NamedTuple):
    what: object


class Parent:
    """The child's line to the process that started it."""

    def __init__(self, send: Send, answers: "Connection[None, None]") -> None:
        self.send, self._answers = send, answers

    def ask(self, request: object) -> None:
        """Have the parent do something, and wait until it is done. If that fails, the parent ends the child."""
        self.send(_Request(request))
        self._answers.recv()


def run(policy: Policy, job: Callable[[Parent], _T], listen: Send, serve: Callable[[object], None]) -> _T:
    """Give the job's result, or raise its error. Here, `listen` gets what it sends, and `serve` does what it asks."""
    answers, answering = Pipe(duplex=False)

    def in_the_child(send: Send) -> _T:
        answering.close()
        _apply(policy)
        return job(Parent(send, answers))

    def hear(message: object) -> None:
        if isinstance(message, _Request):
            serve(message.what)
            answering.send(None)
        else:
            listen(message)

    with answers, answering:
        return in_child(in_the_child, hear)


def _apply(policy: Policy) -> None:
    if policy.mounts:
        if not mount_privately(policy.mounts):
            raise NoPrivateMounts("this machine allows no private mounts")
        die_with_parent()  # A change of credentials clears it.
