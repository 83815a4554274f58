"""What the cluster tests share. They run on the install's Python, and import nothing of bt."""

import ctypes
import fcntl
import json
import os
import socket
import struct
import subprocess
import sys
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NoReturn

OPTIONS = json.loads(sys.argv[1])
_CLONE_NEWNET, _CLONE_NEWUSER = 0x40000000, 0x10000000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1
_CAPABILITY_VERSION = 0x20080522
_TAIL = 8
_TO_LOOK = 10


def cut_off() -> None:
    """Have a network with nothing but loopback, where the kernel allows it. Elsewhere, web requests lead nowhere."""
    libc, user, group = ctypes.CDLL(None), os.geteuid(), os.getegid()
    own = not libc.unshare(_CLONE_NEWNET)
    if not own and _can_map_users() and (own := not libc.unshare(_CLONE_NEWNET | _CLONE_NEWUSER)):
        _map_user(user, group)
    if own:
        with socket.socket() as handle:
            fcntl.ioctl(handle, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        if user:  # Its daemons lack the namespace's capabilities, and could not follow its /proc links if it kept them.
            libc.capset(struct.pack("Ii", _CAPABILITY_VERSION, 0), bytes(24))
    os.environ.update(
        dict.fromkeys(("http_proxy", "https_proxy"), "http://127.0.0.1:9"), no_proxy="127.0.0.1,localhost"
    )


def _map_user(user: int, group: int) -> None:
    for name, text in (("setgroups", "deny"), ("uid_map", f"{user} {user} 1"), ("gid_map", f"{group} {group} 1")):
        Path("/proc/self", name).write_text(text)


def _can_map_users() -> bool:
    """Some systems allow the namespace and then nothing in it, and there is no way back out."""
    user, group = os.geteuid(), os.getegid()
    if not (child := os.fork()):
        status = 1
        try:
            if not ctypes.CDLL(None).unshare(_CLONE_NEWNET | _CLONE_NEWUSER):
                _map_user(user, group)
                status = 0
        finally:
            os._exit(status)
    return os.waitpid(child, 0)[1] == 0


def device() -> tuple[str, str]:
    """The resource that the tasks ask for, and how the report names it. Also declares a small node that has it."""
    gpus = json.loads(subprocess.check_output(["node-resources", "show"]))["gpus"]
    os.environ["BT_RESOURCES"] = "cpus=2,memory=2G" + ("" if gpus else ",standin=2")
    return ("gpu", "GPUs") if gpus else ("standin", "a declared stand-in resource, since this node has no GPU")


def tails(logs: Iterable[Path]) -> Iterator[str]:
    for log in logs:
        if lines := log.read_text(errors="replace").splitlines()[-_TAIL:]:
            yield f"End of {log.name}:"
            yield from (f"  {line[:200]}" for line in lines)


def supervise(
    job: Callable[[], str], dead: Callable[[], str], views: Iterable[Callable[[], Iterable[str]]]
) -> NoReturn:
    """Run a job. If it fails, is late or loses a daemon, write down what the views show. bt ends all that is left."""
    deciding = threading.Lock()

    def watch() -> None:
        deadline = time.monotonic() + OPTIONS["seconds"]
        while not dead() and time.monotonic() < deadline:
            time.sleep(0.1)
        with deciding:
            _fail(dead() or f"the job did not end within {OPTIONS['seconds']} s", views)

    threading.Thread(target=watch, daemon=True).start()
    try:
        result = job()
    except Exception as error:
        with deciding:
            traceback.print_exc()
            _fail(dead() or f"the job failed with {error!r:.300}", views)
    with deciding:
        _leave(f"passed: {result}", 0)


def _fail(cause: str, views: Iterable[Callable[[], Iterable[str]]]) -> NoReturn:
    lines = [f"The cluster when {cause}:"]
    for view in views:
        looking = threading.Thread(target=_look, args=(view, lines), daemon=True)
        looking.start()
        looking.join(_TO_LOOK)  # Whom it asks may be the one that died.
    Path(os.environ["EVIDENCE"]).write_text("\n".join(lines))
    _leave(f"error: {cause}", 1)


def _look(view: Callable[[], Iterable[str]], lines: list[str]) -> None:
    try:
        for line in view():
            lines.append(line)
    except Exception as error:
        lines.append(f"(no answer: {error!r:.200})")


def _leave(text: str, status: int) -> NoReturn:
    os.write(1, f"\n{text}\n".encode())
    os._exit(status)
