"""One tree, shared with the real EasyBuild."""

import pytest
from support.easybuild import eb
from support.project import git
from support.sandbox import sha256

LIBRARY = {
    "Makefile": "include config.mk\nlibword.so: w.c\n\t$(CC) -shared -fPIC w.c -o $@\n"
    "install:\n\tmkdir -p $(PREFIX)/lib\n\tcp libword.so $(PREFIX)/lib\n",
    "w.c": 'const char *word(void) { return "linked"; }',
}
USER = {"hello.c": "#include <stdio.h>\nconst char *word(void);\nint main(void) { puts(word()); }"}


@pytest.mark.parametrize(
    "settings", [["--module-syntax=Lua"], ["--module-syntax=Tcl"], ["--module-naming-scheme=HierarchicalMNS"]]
)
@pytest.mark.parametrize("first", ["eb", "bt"])
def test_each_builds_on_what_the_other_installed(bt, first, settings):
    checks = {"files": ["lib/libword.so"], "dirs": []}
    bt.package("word", "1.2", LIBRARY, sanity_check_paths=checks, modextravars={"WORD": "%(installdir)s/a b"})
    alias = bt.recipe("word", "1", easyblock="ModuleRC", dependencies=[("word", "1.2")])
    proof = f'test "$WORD" = "{bt.software("word/1.2")}/a b" && '
    app = bt.package(files=USER, dependencies=[("word", "1")], buildopts="LIBS=-lword", prebuildopts=proof)
    if first == "eb":
        eb(bt, alias, f"--robot={bt.cwd}", *settings)
        assert bt.results("install", app, *settings) == {"hello/1.0": "built"}
    else:
        bt("install", alias, *settings)
        assert eb(bt, app, f"--robot={bt.cwd}", *settings).count("== COMPLETED") == 1
    assert bt.shell("module use $MODULEPATH/Core; module load hello && hello") == "linked\n"
    assert bt.shell(f'eval "$(bt env hello {settings[0]})" && hello') == "linked\n"


def test_a_git_source_has_the_bytes_that_easybuild_gives_it(bt):
    git(bt.top, "init", repository := bt.top / "r.git")
    for name in ("d/e/f", "d-x/g", "é"):
        (repository / name).parent.mkdir(parents=True, exist_ok=True)
        (repository / name).write_text(name)
    (repository / "link").symlink_to("é"), (repository / "d-x/g").chmod(0o755)
    git(repository, "add", "."), git(repository, "commit", "-m", "First")
    config = {"url": f"file://{bt.top}", "repo_name": "r", "commit": git(repository, "rev-parse", "HEAD")}
    path = bt.recipe(easyblock="Tarball", sources=[{"filename": "a.tar.xz", "git_config": config}])
    eb(bt, "--fetch", path, f"--sourcepath={bt.top}/theirs")
    ours = bt.json("fetch", path, "--origins=upstream")["entries"][0]["outcome"]["sources"][0]
    assert ours["sha256"] == sha256((bt.top / "theirs/d/demo/a.tar.xz").read_bytes())


def test_what_easybuild_built_without_a_dependency_does_not_need_it(bt):
    bt.recipe("unwanted")
    middle = bt.recipe("middle", dependencies=[("unwanted", "1.0")])
    eb(bt, middle, "--filter-deps=unwanted")
    assert bt.results("install", bt.recipe("top", dependencies=[("middle", "1.0")])) == {"top/1.0": "built"}
