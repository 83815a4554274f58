"""A package in editions, each of which can be told from the others and from a mixture."""

import fcntl

FILES = ("bin/demo", "lib/one", "share/two")


def edition(bt, word):
    commands = [f"mkdir -p $(dirname %(installdir)s/{name}) && echo {word} > %(installdir)s/{name}" for name in FILES]
    return bt.recipe(postinstallcmds=["; ".join(commands)], modextravars={"EDITION": word})


def wait_until_idle(bt):
    """Wait until no process holds a lock in the tree. A worker outlives a killed `bt` while it cleans up."""
    if (path := bt.prefix / "software/.bt/locks").exists():
        with open(path, "w") as locks:
            fcntl.lockf(locks, fcntl.LOCK_EX)


def found(bt):
    """The edition that the files are of, and the one that the module file is of; None for what is not there."""
    prefix, module = bt.software("demo/1.0"), bt.prefix / "modules/all/demo/1.0.lua"
    words = {(prefix / name).read_text().strip() if (prefix / name).exists() else None for name in FILES}
    said = module.read_text().partition('"EDITION", "')[2].partition('"')[0] if module.exists() else None
    return words.pop() if len(words) == 1 else "mixed", said
