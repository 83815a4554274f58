"""The deliberate differences from EasyBuild, which every comparison with it reads."""

import re
import tomllib
from typing import NamedTuple

from support.sandbox import ROOT

COMPARISONS = ("addresses", "commands", "builds")
PAGE = ROOT / "docs" / "easybuild.md"
_HEADER = "| Comparison | Difference | Reason |"


class Difference(NamedTuple):
    """One thing that a comparison found."""

    recipe: str
    """The recipe's file name."""
    text: str


class Deliberate(NamedTuple):
    """An entry of acceptance/differences.toml, which says what the fields mean."""

    comparison: str
    text: str
    difference: str
    reason: str
    recipes: str = ".*"

    def covers(self, found):
        return bool(re.fullmatch(self.recipes, found.recipe) and re.fullmatch(self.text, found.text))


def deliberate(comparison=None):
    listed = tomllib.loads((ROOT / "acceptance" / "differences.toml").read_text())["deliberate"]
    entries = [Deliberate(**entry) for entry in listed]
    assert {entry.comparison for entry in entries} <= set(COMPARISONS)
    return [entry for entry in entries if comparison in (None, entry.comparison)]


def unexplained(comparison, found):
    entries = deliberate(comparison)
    return [each for each in found if not any(entry.covers(each) for entry in entries)]


def as_table():
    """The list as docs/easybuild.md shows it."""
    entries = sorted(deliberate(), key=lambda entry: COMPARISONS.index(entry.comparison))
    rows = [f"| {entry.comparison} | {entry.difference} | {entry.reason} |" for entry in entries]
    return "\n".join([_HEADER, "|---|---|---|", *rows]) + "\n"


def page():
    """The manual's page, with today's list in place of its table."""
    return re.sub(rf"{re.escape(_HEADER)}\n(\|.*\n)*", lambda _: as_table(), PAGE.read_text())
