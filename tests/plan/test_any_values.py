"""Whatever a recipe sets a parameter to, the plan gives problems or a located error, and never a traceback."""

import contextlib
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from buildtool.base.diagnostics import RecipeError, RecipeFile
from buildtool.operations.planning import plan
from buildtool.operations.request import InstallRequest
from buildtool.operations.stages import Stage
from buildtool.operations.workspace import Workspace
from buildtool.settings.reading import read_settings
from buildtool.store.fingerprint import parameter_digests

WORDS = [
    "",
    "a",
    "1.0",
    "%(name)s",
    "%(",
    "(",
    "filename",
    "name",
    "sources",
    "checksums",
    "easyblock",
    "options",
    "files",
]
VALUES = st.recursive(
    st.sampled_from([None, True, False, 0, 2, 1.5, *WORDS, "git_config", "modulename", "paths", "Tarball", "memory"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.lists(inner, max_size=4).map(tuple)
        | st.dictionaries(st.sampled_from(WORDS), inner, max_size=2)
    ),
    max_leaves=8,
)


@pytest.mark.parametrize("easyblock", ["CargoPythonBundle", "CmdCp", "EB_Spark", "EB_Ray", "ModuleRC", "Missing"])
def test_any_value_of_any_parameter(bt, easyblock):
    workspace = Workspace(read_settings({}, {**bt.env, "CUDA_VISIBLE_DEVICES": ""}), contextlib.ExitStack(), {})
    parameters = workspace.registry.declarations(
        "CargoPythonBundle" if easyblock == "Missing" else easyblock
    ).parameters
    loose = [name for name, each in parameters.items() if each.shape.accepts([{}]) or each.shape.accepts({"a": [0]})]
    path = bt.recipe(easyblock=easyblock)
    pairs = st.dictionaries(
        st.sampled_from(loose) | st.sampled_from(sorted(parameters)), VALUES, min_size=1, max_size=2
    )
    parts = st.tuples(st.sampled_from(["exts_list", "components"]), pairs).map(
        lambda each: {each[0]: [("a", "1", each[1])]}
    )

    @settings(max_examples=int(os.environ.get("EXAMPLES", 400)))
    @given(pairs | parts)
    def check(values):
        text = path.read_text() + "".join(f"\n{name} = {value!r}" for name, value in values.items())
        with contextlib.suppress(RecipeError):
            recipe = workspace.catalog.evaluate(RecipeFile(path, text))
            parameter_digests(recipe)
            assert recipe.module in plan(Stage(workspace, InstallRequest(), [recipe])).packages

    check()
