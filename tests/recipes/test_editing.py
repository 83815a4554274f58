"""`bt checksums`."""

import pytest
from support.sandbox import sha256

HEAD = "easyblock = 'Bundle'\nname = 'demo'\nversion = '1.0'\nhomepage = 'é'\ndescription = 'd'\ntoolchain = SYSTEM\n"
SUMS = {"A": sha256(b"a"), "B": sha256(b"b"), "OLD": "0" * 64}


def saved(text, style=lambda text: text):
    for name, checksum in SUMS.items():
        text = text.replace(f"<{name}>", checksum)
    return style(HEAD + text).encode()


@pytest.fixture
def recipe(bt):
    for name in "ab":
        (bt.sources / f"{name}-1.tar.gz").write_text(name)
    return bt.cwd / "demo-1.0.eb"


@pytest.mark.parametrize("style", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n"), str.rstrip])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("sources = ['a-1.tar.gz']  # note\n", "sources = ['a-1.tar.gz']  # note\nchecksums = ['<A>']\n"),
        (
            "sources = ['a-1.tar.gz', 'b-1.tar.gz']\nchecksums = [\n  \"<A>\"  # é\n]\n",
            "sources = ['a-1.tar.gz', 'b-1.tar.gz']\nchecksums = [\n  \"<A>\",  # é\n  {'b-1.tar.gz': '<B>'},\n]\n",
        ),
        (
            'sources = ["a-1.tar.gz"]; checksums = [ "<OLD>" ]\n# was <OLD>\n',
            'sources = ["a-1.tar.gz"]; checksums = [ "<A>" ]\n# was <OLD>\n',
        ),
        (
            "exts_list = [\n    ('a', '1'),\n    ('b', '1', {'x': 1}),\n]\n",
            "exts_list = [\n    ('a', '1', {\n        'checksums': ['<A>'],\n    }),\n"
            "    ('b', '1', {'x': 1, 'checksums': ['<B>']}),\n]\n",
        ),
    ],
)
def test_nothing_changes_but_the_checksums_concerned(bt, recipe, before, after, style):
    recipe.write_bytes(saved(before, style))
    bt("checksums", "--force", recipe)
    assert recipe.read_bytes() == saved(after, style)
    assert "nothing to write" in bt("--inject-checksums", recipe).stdout


def test_a_checksum_that_differs_is_replaced_only_by_force(bt, recipe):
    recipe.write_bytes(before := saved("sources = ['a-1.tar.gz']\nchecksums = ['<OLD>']\n"))
    assert "add --force" in bt("checksums", recipe, status=2).stderr
    assert recipe.read_bytes() == before


def test_a_computed_list_is_left_to_the_user(bt, recipe):
    recipe.write_bytes(before := saved("sources = ['a-1.tar.gz']\nchecksums = [None] * 1\n"))
    assert f"add it yourself: {SUMS['A']}" in bt("checksums", recipe, status=2).stderr
    assert recipe.read_bytes() == before
