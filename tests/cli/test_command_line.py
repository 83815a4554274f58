import json
import os
import pty
import shlex
import subprocess
import sys
import termios

import pyte
import pytest
from support.sandbox import BT
from support.script_bundles import bundle, extension, until

from buildtool import __version__
from buildtool.cli.arguments import parse
from buildtool.cli.command_table import COMMANDS


def test_version_and_help(bt):
    assert bt("--version").stdout == f"bt {__version__}\n"
    assert "install RECIPE..." in bt("--help").stdout
    assert "usage" in bt(status=2).stderr
    assert "--robot-paths DIRS" in bt("help", "settings").stdout


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_fits_a_screen_and_its_example_is_that_command(bt, command):
    lines = bt(*command.split(), "--help").stdout.splitlines()
    assert lines[0].startswith(f"usage: bt {command}")
    assert len(lines) <= 40
    assert max(map(len, lines)) <= 100
    assert parse(shlex.split(lines[-1].removeprefix("Example: bt "))).command == (command or "install")


def test_easybuilds_spellings_map_onto_the_commands(bt):
    bt.recipe("lib", folder=bt.top / "site")
    path = bt.recipe(dependencies=[("lib", "1.0")])
    assert len(bt.json(path, "-Dr", bt.top / "site")["packages"]) == 2
    bt(path, f"--robot={bt.top / 'site'}", "--modules-tool", "Lmod", "--color=never", "--disable-trace")
    assert bt.json(path, "-M") == {"packages": []}
    assert bt.results("-fr", path) == {"demo/1.0": "built"}
    assert bt.json("--show-system-info").keys() >= {"hostname", "os", "cpu", "cores", "memory_bytes", "gpus"}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["instal", "ucx"], "did you mean 'bt install'?"),
        (["install"], "usage: bt install RECIPE..."),
        (["install", "ucx", "--rebild"], "did you mean '--rebuild'?"),
        (["ucx", "--containerize"], "bt has no option --containerize"),
        (["list", "--rebuild"], "'bt list' has no option --rebuild"),
        (["node", "extra"], "one argument too many"),
        (["install", "ucx", "--prefix"], "--prefix needs a value"),
        (["plan", "ucx", "--parallel=0"], "--parallel: bad value"),
        (["plan", "ucx", "--origins=atp,upstream"], "'atp' is not one of"),
    ],
)
def test_bad_usage(bt, words, cause):
    assert cause in bt(*words, status=2).stderr


def test_a_pipe_gets_plain_lines_and_results_apart_from_progress(bt):
    done = bt("install", bt.package())
    assert "hello/1.0: configure\n" in done.stderr
    assert done.stdout.split()[:2] == ["built", "hello/1.0"]
    assert "\x1b" not in done.stdout + done.stderr


@pytest.mark.parametrize("width", [30, 120])
def test_a_terminal_gets_a_live_row_for_each_running_package(bt, width):
    screen = pyte.Screen(width, 24)
    stream, frames = pyte.ByteStream(screen), []
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, width))
    paths = [bt.recipe(name, postinstallcmds=["sleep 1.5"]) for name in ("one", "two")]
    process = bt.start("install", *paths, env={"TERM": "xterm"}, stdout=theirs, stderr=theirs)
    os.close(theirs)
    with pytest.raises(OSError, match="Input/output"):  # noqa: PT012
        while True:
            stream.feed(os.read(ours, 4096))
            frames.append([line.split()[1:3] for line in screen.display])
    assert process.wait() == 0
    assert any(["one/1.0", "postproc"] in frame and ["two/1.0", "postproc"] in frame for frame in frames)
    assert "postproc" not in "".join(screen.display)
    assert any(line.startswith("2 built in") for line in screen.display)
    assert not screen.cursor.hidden


def test_a_terminal_shows_how_many_extensions_are_done_and_which_are_building(bt):
    screen = pyte.Screen(100, 24)
    stream = pyte.ByteStream(screen)
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    held = [extension(bt, name, until(bt.top / "seen")) for name in ("second", "third")]
    path = bundle(bt, extension(bt, "first"), *held)
    process = bt.start("install", path, "--parallel=3", env={"TERM": "xterm"}, stdout=theirs, stderr=theirs)
    os.close(theirs)
    while not any("extensions 1/3" in line and "second, third" in line for line in screen.display):
        stream.feed(os.read(ours, 4096))
    (bt.top / "seen").touch()
    with pytest.raises(OSError, match="Input/output"):  # noqa: PT012
        while True:
            os.read(ours, 4096)
    assert process.wait() == 0


def test_a_reader_that_leaves_early_causes_no_complaint(bt):
    bt("install", bt.recipe(postinstallcmds=["seq 1000000"]))
    assert bt.shell("{ bt log demo | head -c 2; } 2>&1") == "=="


@pytest.mark.parametrize("option", ["--help", "--version", "node"])
def test_a_reader_that_has_already_left_ends_it_quietly(bt, option):
    reader, writer = os.pipe()
    os.close(reader)
    assert not bt(option, stdout=writer, status=141).stderr
    os.close(writer)


@pytest.mark.parametrize("option", ["--help", "node"])
def test_a_full_disk_under_its_output_is_said_once(bt, option):
    with open("/dev/full", "w") as full:
        assert bt(option, stdout=full, status=3).stderr == "No space left on device\n"


def test_an_install_with_nothing_to_do_loads_no_heavy_library(bt):
    path = bt.recipe()
    bt("install", path)
    loaded = subprocess.run(
        [sys.executable, "-X", "importtime", BT, "install", path], env=bt.env, capture_output=True, text=True
    )
    assert "already installed" in loaded.stdout
    names = {line.rpartition("|")[2].strip() for line in loaded.stderr.splitlines()}
    assert "buildtool.plan.planner" in names
    assert not names & {"requests", "git", "jinja2", "rich", "archspec", "yaml", "pynvml", "subprocess", "dataclasses"}


@pytest.mark.parametrize("closing", [">&-", "2>&-", "<&-", "<&- >&- 2>&-"])
def test_a_closed_standard_stream_stops_nothing(bt, closing):
    through = ["sh", "-c", f'exec "$@" {closing}', "sh"]
    done = bt("install", bt.package(), "--json", through=through)
    assert bt("verify").stdout == "hello/1.0: intact\n"
    if ">&-" not in closing.split():
        assert json.loads(done.stdout)["goal"] == "install"
    bt("--version", through=through)
    assert bt("install", "nothing", through=through, status=2).stdout == ""
