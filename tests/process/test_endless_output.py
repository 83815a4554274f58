import subprocess
import sys

import pytest


@pytest.mark.parametrize(
    ("command", "question"),
    [
        ('while ! read a; do echo "Do you accept the licence? [yes/no]"; done', "Do you accept the licence? [yes/no]"),
        ('while ! read a; do printf "Go on? "; done', "Go on?"),
        ('echo Hello; while ! read a; do seq 40; echo "Please answer yes or no:"; done', "Please answer yes or no:"),
    ],
)
def test_an_installer_that_asks_for_ever_is_stopped(bt, command, question):
    message = bt("install", bt.recipe(postinstallcmds=[command]), status=1, through=["timeout", "60"]).stderr
    assert f"this command was stopped, since it keeps asking '{question}' and a build has no input" in message


@pytest.mark.parametrize(
    "loop",
    [
        "for i in $(seq 70); do yes \"a.c:1:1: warning: no 'x'; did you mean 'y'?\" | head -n 500; sleep 0.1; done",
        "yes 'Overwrite? [y/n]' | head -n 5000; sleep 7",
    ],
    ids=["one warning", "questions that end"],
)
def test_a_build_that_only_repeats_itself_goes_on(bt, loop):
    assert bt.results("install", bt.recipe(postinstallcmds=[loop])) == {"demo/1.0": "built"}


def test_a_log_stops_at_its_limit(bt):
    lowered = "from buildtool.process import command; command.MAX_LOG_BYTES = 2**23; import buildtool.__main__"
    path = bt.recipe(postinstallcmds=["yes | head -c 6000000", "seq 1 inf"])
    done = subprocess.run([sys.executable, "-c", lowered, "install", path], env=bt.env, capture_output=True, text=True)
    assert done.returncode == 1
    assert "this command was stopped, since the log passed its limit of" in done.stderr
    assert 2**23 < next(bt.prefix.glob("logs/demo/1.0/*")).stat().st_size < 2**23 + 2**22
