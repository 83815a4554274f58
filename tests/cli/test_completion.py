"""Completion, with the Tab key in real shells."""

import os
import pty
import re
import select
import subprocess

import pytest
from support.sandbox import BT, PROGRAMS

_USR = PROGRAMS.parent / "usr"
_ZSH = f"module_path=({_USR}/lib/*/zsh/*(/)); fpath=({_USR}/share/zsh/functions/**/*(/)); bindkey -e"
SHELLS = {
    "bash": (["bash", "--norc", "-i"], ":"),
    "zsh": ([PROGRAMS / "zsh", "-fi", "+Z"], f"{_ZSH}; setopt zle; autoload compinit; compinit -uD"),
}


@pytest.fixture(autouse=True)
def recipes(bt):
    """With names that no public recipe has, since those may be installed."""
    bt.env["BT_ROBOT_PATHS"] = str(site := bt.top / "site")
    for name, suffix in (("QQX", ""), ("QQX", "-asan"), ("QQX-CUDA", "")):
        bt.recipe(name, versionsuffix=suffix, folder=site / "q" / name)


def offered(bt, line):
    return bt("completion", "bash", "--", *line.split(" ")).stdout.split()


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("un", ["uninstall"]),
        ("pr ", ["new", "preview", "update"]),
        ("jobs ", ["cancel", "follow", "run"]),
        ("list --o", ["--optarch", "--origins", "--outdated"]),
        ("--new", ["--new-pr"]),
        ("install qq", ["QQX", "QQX-CUDA"]),
        ("-D qqx-1", ["QQX-1.0-asan.eb", "QQX-1.0.eb"]),
        ("qqx-c", ["QQX-CUDA"]),
        ("install --prefix ", []),
        ("node ", []),
    ],
)
def test_it_offers_what_may_come_next(bt, line, words):
    assert offered(bt, line) == words


def test_it_follows_the_settings_on_the_line(bt):
    path = bt.recipe("site", folder=bt.top / "ours/s/site")
    assert offered(bt, f"plan --robot-paths={bt.top}/ours site") == ["site-1.0.eb"]
    bt("install", path, f"--prefix={bt.top}/other")
    assert offered(bt, "uninstall s") == []
    assert offered(bt, f"uninstall --prefix {bt.top}/other s") == ["site/1.0"]


@pytest.mark.parametrize("shell", SHELLS)
def test_tab_completes_commands_recipes_and_files(bt, shell):
    (bt.cwd / "stack.yml").touch()
    command, setup = SHELLS[shell]
    ours, theirs = pty.openpty()
    env = bt.env | {"PATH": f"{BT.parent}:{bt.env['PATH']}", "TERM": "xterm", "COLUMNS": "200"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    with subprocess.Popen(["setsid", "-wc", *command], env=env, cwd=bt.cwd, **streams) as process:

        def answer(keys):
            os.write(ours, f"{keys}\n".encode())
            seen = b""
            while not (found := re.search(rb"<(\w[^<>]*)>\r\n", seen)):
                assert select.select([ours], [], [], 30)[0], seen
                seen += os.read(ours, 4096)
            return found[1].decode()

        try:
            answer(f"""{setup}; eval "$(bt completion {shell})"; say() {{ printf '<%s>\\n' "$*"; }}; say ready""")
            line = answer("bt inst\tqqx-cuda-1\t--easystack sta\t\x01say ")
        finally:
            os.close(ours)
            os.close(theirs)
            process.kill()
    assert line == "bt install QQX-CUDA-1.0.eb --easystack stack.yml"
