"""EasyBuild and bt build the public recipes of buildable.txt. Add a line there for another.

The folder that TWINS names keeps the sources, the base tree and both tools' installs.
"""

import os
from pathlib import Path

import pytest
from support.differences import unexplained
from support.sandbox import ROOT
from support.twins import Twins

_LINES = [line.partition("#") for line in Path(__file__).with_name("buildable.txt").read_text().splitlines()]
RECIPES = {recipe.strip(): remark for recipe, _, remark in _LINES if recipe}
"""Each recipe, and why EasyBuild fails to build it on the base tree, if it does."""


@pytest.fixture(scope="module")
def twins(request):
    chosen = [item.callspec.params["recipe"] for item in request.session.items if item.module is request.module]
    twins = Twins(Path(os.environ.get("TWINS", ROOT / ".venv" / "twins")), chosen)
    twins.prepare()
    return twins


@pytest.mark.parametrize("recipe", RECIPES)
def test_bt_installs_what_easybuild_installs(twins, recipe):
    """A recipe that EasyBuild cannot build here must be known, so that a broken base tree does not pass."""
    assert twins.install("easybuild", recipe) or RECIPES[recipe], twins.log("easybuild", recipe)
    assert [each.text for each in unexplained("builds", twins.differences(recipe))] == []
