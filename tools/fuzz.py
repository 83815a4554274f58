"""fuzz.py recipes|logs SEED_FOLDER [libFuzzer's options]: every input must give a value or a located error.

It needs `pip install atheris`, and adds what it finds interesting to the folder.
"""

import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["buildtool"]):
    from buildtool.base.diagnostics import RecipeError, read_file
    from buildtool.plan.checks.recipe_checks import checksum_problems, parameter_problems, template_problems
    from buildtool.process.events import Failure
    from buildtool.recipes.declarations import NoEasyblocks
    from buildtool.recipes.extensions import as_recipe, parts_of
    from buildtool.recipes.reader import read_recipe
    from buildtool.reports.diagnosis import diagnose
    from buildtool.reports.testcounts import count_tests
    from buildtool.store.fingerprint import parameter_digests

scratch = tempfile.NamedTemporaryFile(suffix=".eb")  # noqa: SIM115
path = Path(scratch.name)


def recipes(data):
    path.write_bytes(data)
    try:
        recipe = read_recipe(read_file(path), NoEasyblocks())
        for part in parts_of(recipe)[1:]:
            as_recipe(recipe, part)
        for check in (checksum_problems, parameter_problems, template_problems, parameter_digests):
            list(check(recipe))
    except RecipeError as error:
        assert str(error).startswith(str(path))


def logs(data):
    path.write_bytes(data)
    assert isinstance(diagnose(Failure("build", "failed", 1, len(data) // 9), path).frames, list)
    count_tests(path, [(0, None)])


atheris.Setup([sys.argv[0], *sys.argv[2:]], {"recipes": recipes, "logs": logs}[sys.argv[1]])
atheris.Fuzz()
