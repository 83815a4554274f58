import json

import pytest


def test_a_misspelt_parameter_is_pointed_at(bt):
    bt.recipe(text="dependancies = [('M4', '1.4.19')]")
    assert bt("install", "demo-1.0.eb", status=2).stderr == (
        "demo-1.0.eb:7:1: unknown parameter 'dependancies'\n"
        "    7 | dependancies = [('M4', '1.4.19')]\n"
        "      | ^^^^^^^^^^^^ did you mean 'dependencies'?\n"
    )


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (b"version = 1.10", "quote it"),
        (b"# caf\xe9", "the byte 0xe9 is not UTF-8"),
        ("usage = \u201cx\u201d".encode(), "use straight quotes"),
        (b"patches = 'fix.patch'", "put it in square brackets"),
        (b"dependencies = [('M4', 1.4)]", "quote it"),
        (b"name = '../../etc'", "letters, digits"),
        (b"sources = ['a.tgz']; checksums = ['abc']", "is not a SHA-256 checksum"),
        (b"sources = [SOURCE_TARGZ]", "did you mean 'SOURCE_TAR_GZ'?"),
    ],
)
def test_a_mistake_names_its_place_and_cause(bt, line, cause):
    path = bt.recipe()
    path.write_bytes(path.read_bytes() + line)
    message = bt("show", path.name, status=2).stderr
    assert message.startswith("demo-1.0.eb:")
    assert cause in message


@pytest.mark.parametrize(
    "save", [lambda data: b"\xef\xbb\xbf" + data, lambda data: data.replace(b"\n", b"\r\n"), lambda data: data.rstrip()]
)
def test_a_file_as_editors_save_it_reads_like_the_clean_one(bt, save):
    path = bt.recipe(text='configopts = """a\nb"""\n')
    clean = bt.json("show", path)
    path.write_bytes(save(path.read_bytes()))
    assert bt.json("show", path) == clean


def test_templates_and_constants_are_filled(bt):
    text = """
    sources = [SOURCELOWER_TAR_GZ]
    source_urls = [GNU_SOURCE]
    configopts = '%(version_major_minor)s %(pyshortver)s'
    """
    shown = bt.json("show", bt.recipe("Demo", "1.2.3", text, dependencies=[("Python", "3.11.5")]))
    assert (shown["sources"], shown["configopts"]) == (["demo-1.2.3.tar.gz"], "1.2 3.11")
    assert shown["source_urls"] == ["https://ftpmirror.gnu.org/gnu/demo"]


def test_show_goes_on_after_a_recipe_that_cannot_be_read(bt):
    paths = bt.recipe("bad", text="import os"), bt.recipe("good")
    bad, good = map(json.loads, bt("show", "--json", *paths, status=2).stdout.splitlines())
    assert (bad["file"], good["module"]) == ("bad-1.0.eb", "good/1.0")
    assert "'import' is not allowed" in bad["error"]


def test_an_endless_file_is_refused(bt):
    (bt.cwd / "big.eb").write_bytes(b"#" * 3 * 2**20)
    assert "limit of 2 MiB" in bt("show", "big.eb", status=2).stderr
