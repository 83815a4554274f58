"""A forked process that does one job, tells its parent about it, and does not outlive it."""

import contextlib
import os
import pickle
import signal
import traceback
from collections.abc import Callable
from multiprocessing.connection import Pipe
from typing import Any, NamedTuple, NoReturn, TypeVar

from buildtool.base.errors import BuildError, Error, ExternalError, Interrupted, describe_os_error
from buildtool.base.signals import STOPPING, ignore_for_itself_alone, stop_on
from buildtool.process.confinement import linux

Send = Callable[[Any], None]
Prepare = Callable[[int], None]
"""What a worker does before its job. It gets the descriptor that the messages go through."""
_T = TypeVar("_T")
_LONGEST_MESSAGE = 2**26


class Ended(NamedTuple):
    """A worker's last message: the result of its job, or the error."""

    value: Any = None
    error: Error | None = None


class Wire(NamedTuple):
    """How a worker's messages become bytes, and messages again."""

    encode: Callable[[Any], bytes] = pickle.dumps
    decode: Callable[[bytes], Any] = pickle.loads


_PICKLES = Wire()


class Worker:
    def __init__(self, job: Callable[[Send], Any], wire: Wire = _PICKLES, prepare: Prepare | None = None) -> None:
        self._decode = wire.decode
        self._messages, sender = Pipe(duplex=False)
        parent = os.getpid()
        before = signal.pthread_sigmask(signal.SIG_BLOCK, STOPPING)
        self._pid = os.fork()
        if not self._pid:
            self._messages.close()

            def prepared(send: Send) -> Any:
                if prepare:
                    prepare(sender.fileno())
                return job(send)

            _serve(prepared, lambda message: sender.send_bytes(wire.encode(message)), parent)
        sender.close()
        signal.pthread_sigmask(signal.SIG_SETMASK, before)

    def fileno(self) -> int:
        return self._messages.fileno()

    def receive(self) -> Any:
        """The next message. The last is an Ended, also when the process died without a word."""
        try:
            message = self._decode(self._messages.recv_bytes(_LONGEST_MESSAGE))
        except (EOFError, OSError):
            code = self.wait()
            number = -code if code < 0 else code - 128  # A supervisor reports a signal as a shell does.
            is_signal = number in list(signal.Signals)
            cause = f"was killed by {signal.Signals(number).name}" if is_signal else f"ended with status {code}"
            return Ended(error=ExternalError(f"the process that was doing it {cause}"))
        if isinstance(message, Ended):
            self.wait()
        return message

    def stop(self) -> None:
        if self._pid:
            os.kill(self._pid, signal.SIGTERM)

    def wait(self) -> int:
        self._messages.close()
        pid, self._pid = self._pid, 0
        return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) if pid else 0


def in_child(job: Callable[[Send], _T], send: Send, wire: Wire, prepare: Prepare) -> _T:
    """Do a job in a process of its own, as if it were done here."""
    worker = Worker(job, wire, prepare)
    try:
        while not isinstance(message := worker.receive(), Ended):
            send(message)
    finally:
        worker.stop()
        worker.wait()
    if message.error:
        raise message.error
    result: _T = message.value
    return result


def _serve(job: Callable[[Send], Any], send: Send, parent: int) -> NoReturn:
    def send_if_heard(message: Any) -> None:
        with contextlib.suppress(BrokenPipeError):  # The parent is gone or stopping, and a signal is on its way.
            send(message)

    status = 1
    try:
        os.setsid()  # Ctrl-C reaches only the parent, which then stops its workers in order.
        # Whoever reads bt's output would otherwise wait for its workers too.
        with open(os.devnull, "r+b") as nothing:
            for descriptor in (0, 1, 2):
                os.dup2(nothing.fileno(), descriptor)
        stop_on([signal.SIGTERM])
        ignore_for_itself_alone()
        linux.die_with_parent()
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOPPING)
        if os.getppid() == parent:
            send_if_heard(_attempt(job, send_if_heard))
            status = 0
    except Interrupted as interrupted:
        status = 128 + interrupted.signal
        os.killpg(0, signal.SIGTERM)  # apt or git. This process has stopped listening to the signal.
    finally:
        os._exit(status)


def _attempt(job: Callable[[Send], Any], send: Send) -> Ended:
    try:
        return Ended(job(send))
    except Error as error:
        return Ended(error=error)
    except OSError as error:
        return Ended(error=ExternalError(describe_os_error(error)))
    except Exception as error:
        frame = traceback.extract_tb(error.__traceback__)[-1]
        return Ended(error=BuildError(f"{frame.filename}:{frame.lineno}: {error!r} in Python code, not in the recipe"))
