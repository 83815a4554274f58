"""A short run of the machine in support/history.py. The long one is in acceptance/."""

from support.history import History
from support.sandbox import Sandbox

SEEDS = (1, 3, 8)
KINDS = {
    *("install", "--rebuild", "--rebuild-outdated", "--rebuild-dependents", "rollback", "push", "restore", "clean"),
    *("uninstall", "uninstall --dependents", "uninstall --unused"),
    *("edit of code", "edit of soname", "edit of symbol", "edit of failure"),
    *("added file", "edited file", "edited module file"),
    *("failed build", "refused rebuild", "--rebuild-dependents that fails", "message about the previous install"),
    *("kill with --mount-namespace", "kill with --disable-mount-namespace", "killed rollback", "killed uninstall"),
    "fresh build",
}


def test_nothing_is_lost_or_wrongly_called_right_in_histories_with_every_kind_of_step(tmp_path):
    reached = set()
    for seed in SEEDS:
        counts = History(Sandbox(tmp_path / str(seed)), seed).run(steps=35)
        reached.update(kind for kind, count in counts.items() if count)
    assert not KINDS - reached, "these seeds no longer reach every kind of step; choose others"
