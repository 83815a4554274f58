import contextlib
import os
import random
import signal
import time

import pytest
from support.editions import edition, found, wait_until_idle
from support.faults import USERS
from support.processes import descendants


@pytest.mark.parametrize("user", USERS)
@pytest.mark.parametrize("way", ["--mount-namespace", "--disable-mount-namespace"])
def test_125_kills_at_random_moments(bt, way, user):
    """Every other one takes all of bt's processes at once, as a batch system does."""
    chance, through = random.Random(f"{way} {user}"), USERS[user]
    started = time.monotonic()
    bt("install", edition(bt, "first"), way, through=through)
    seconds, before, kills = time.monotonic() - started, "first", 0
    for number in range(2000):
        after = None if before and chance.random() < 0.2 else f"edition{number}"
        process = bt.start(*(("install", edition(bt, after), way) if after else ("uninstall", "demo")), through=through)
        time.sleep(chance.uniform(0.3, 1) * seconds * (1 if after else 0.4))
        for pid in [process.pid, *(descendants(process.pid) if number % 2 else ())]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        process.communicate()
        kills += process.returncode == -signal.SIGKILL
        wait_until_idle(bt)
        bt("verify", through=through)
        assert found(bt) in ((before, before), (after, after)), number
        before = found(bt)[0]
        if kills == 125:
            break
    assert kills == 125
    bt("install", edition(bt, "last"), way, through=through)
    assert found(bt) == ("last", "last")
