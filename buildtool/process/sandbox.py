"""Run a job in a child process under a policy. All code of recipes, easyblocks and step hooks goes through `run`."""

import contextlib
import os
import tempfile
from collections.abc import Callable, Collection, Iterator
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from buildtool.base.errors import ExternalError, describe_os_error
from buildtool.base.files import remove_tree
from buildtool.process import messages
from buildtool.process.confinement import inheritance, landlock, linux, view
from buildtool.process.confinement.namespaces import enter_namespaces
from buildtool.process.confinement.policy import Policy
from buildtool.process.supervisor import fork_under_supervision
from buildtool.process.worker import Send, Wire, in_child

_T = TypeVar("_T")


class Parent:
    """The child's line to the process that started it."""

    def __init__(self, send: Send, answers: "Connection[None, None]") -> None:
        self.send, self._answers = send, answers

    def ask(self, request: object) -> None:
        """Have the parent do something, and wait until it is done. If that fails, the parent ends the child."""
        self.send(request)
        self._answers.recv()


class Ties(NamedTuple):
    """All that connects a child to the outside."""

    events: Collection[type] = ()
    """The kinds of message that it may send, which `listen` gets."""
    listen: Send = lambda event: None
    requests: Collection[type] = ()
    """The kinds of request that it may make, which `serve` carries out."""
    serve: Send = lambda request: None
    descriptors: Collection[int] = ()


def run(policy: Policy, job: Callable[[Parent], _T], result: type[_T], ties: Ties) -> _T:
    """Give the job's result, or raise its error. By then, every process that it started has ended."""
    answers, answering = Pipe(duplex=False)
    kinds = (*ties.events, *ties.requests)

    def prepare(line: int) -> None:
        try:
            _confine(policy, (line, answers.fileno(), *ties.descriptors))
        except OSError as error:
            raise ExternalError(f"the sandbox could not be set up: {describe_os_error(error)}") from None

    def hear(message: Any) -> None:
        if type(message) in ties.requests:
            ties.serve(message)
            answering.send(None)
        else:
            ties.listen(message)

    wire = Wire(messages.encode, lambda data: messages.decode(data, kinds, result))
    with answers, answering:
        return in_child(lambda send: job(Parent(send, answers)), hear, wire, prepare)


@contextlib.contextmanager
def temporary_directory(parent: str | None = None) -> Iterator[Path]:
    """A directory for `Policy.temporary`. Its name is short, since the path of a socket in it must be."""
    path = Path(tempfile.mkdtemp(prefix="bt-", dir=parent if parent and os.path.isdir(parent) else None))
    try:
        yield path
    finally:
        with contextlib.suppress(OSError):  # A build that is done does not fail for this.
            remove_tree(path)


def _confine(policy: Policy, descriptors: Collection[int]) -> None:
    """This returns in a new process, below one or two that supervise it."""
    if policy.confined:
        inheritance.forget_environment(isolated=policy.isolated)
    if policy.means == "namespaces":
        enter_namespaces(policy)
    if policy.confined:  # Its memory holds the token, and this closes that to the commands that it starts.
        linux.prctl(linux.PR_SET_DUMPABLE, 0)
    fork_under_supervision()
    inheritance.drop_descriptors(descriptors)
    if policy.means == "namespaces":
        view.arrange(policy)
    if policy.confined:
        inheritance.drop_capabilities(isolated=policy.isolated)
        if version := landlock.usable_version():
            landlock.restrict(policy, version)
    if policy.isolated:
        linux.prctl(linux.PR_SET_NO_NEW_PRIVS, 1)
        fork_under_supervision()  # The first process of a namespace must collect its orphans, as init does.
    os.environ["TMPDIR"] = tempfile.tempdir = str(policy.temporary)
