import pytest

from buildtool.base.diagnostics import RecipeError, read_file
from buildtool.recipes.authoring.editor import Editor
from buildtool.recipes.authoring.overrides import tried
from buildtool.recipes.catalog import Catalog
from buildtool.recipes.declarations import NoEasyblocks

CATALOG = Catalog([], NoEasyblocks())


def read(path):
    return CATALOG.evaluate(read_file(path))


def test_setting_parameters_keeps_comments_line_ends_and_the_byte_order_mark(bt):
    path = bt.recipe(text="usage = 'é'; configopts = 'a'  # why\nlocal_x = 1\n")
    path.write_bytes(saved := ("\ufeff" + path.read_text()).replace("\n", "\r\n").encode())
    editor = Editor(read(path), saved)
    editor.set("configopts", "'b'", after=[])
    editor.set("buildopts", "'c'", after=["configopts"])
    assert editor.result() == saved.replace(b"'a'  # why", b"'b'  # why\r\nbuildopts = 'c'")


def test_a_computed_parameter_is_not_set(bt):
    path = bt.recipe(text="configopts = 'a'\nconfigopts += 'b'\n")
    with pytest.raises(RecipeError, match="is computed"):
        Editor(read(path), path.read_bytes()).set("configopts", "'c'", after=[])


def test_an_override_leaves_each_line_its_number(bt):
    recipe = read(bt.recipe(text="toolchain = {\n  'name': 'GCC',\n  'version': '1',\n}  # note\nusage = 'x'\n"))
    new = tried(CATALOG, recipe, {"toolchain": {"name": "foss", "version": "2"}})
    assert new.module == "demo/1.0-foss-2"
    assert new.places["usage"] == recipe.places["usage"]
    assert "# note" in new.file.text
