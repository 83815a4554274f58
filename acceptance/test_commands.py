"""bt would run what EasyBuild's dry run shows, for the newest recipe of each name. -s prints the figures."""

import os
from collections import Counter
from pathlib import Path

from support import differences
from support.dry_run import selection, survey
from support.easybuild import CORPUS
from support.sandbox import ROOT


def test_the_commands_variables_and_modules_are_easybuilds(bt):
    keep = Path(os.environ.get("KEEP", ROOT / ".venv"), "dry-run").resolve()
    packages = selection.planned(bt, [path.relative_to(CORPUS) for path in CORPUS.glob("*/*/*.eb")])
    outcomes = survey.compare(bt, keep, packages, selection.newest_of_each_name(packages))
    found = [each for outcome in outcomes for each in outcome.differences]
    exposed = {
        entry.difference: len({each.recipe for each in found if entry.covers(each)})
        for entry in differences.deliberate("commands")
    }
    unexplained = differences.unexplained("commands", found)
    lines = [
        f"{len(outcomes)} recipes, {sum(each.parts for each in outcomes)} components and extensions",
        f"{sum(each.commands for each in outcomes)} commands of EasyBuild's",
        f"{len({each.recipe for each in unexplained})} recipes have a difference that is not deliberate",
        f"steps that its dry run cut short: {dict(Counter(step for each in outcomes for step in each.cut_short))}",
        *(f"{count} recipes: {text}" for text, count in exposed.items()),
    ]
    print("", *lines, sep="\n")  # noqa: T201
    assert len(outcomes) > 2900
    assert unexplained[:40] == []
    assert [text for text, count in exposed.items() if not count] == []
