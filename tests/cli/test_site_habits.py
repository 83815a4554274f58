import json

import pytest
from support.sandbox import HELLO, sha256, tarball


def modules(bt, *arguments, **options):
    return [package["module"] for package in bt.json("plan", *arguments, **options)["packages"]]


@pytest.fixture
def stack(bt):
    bt.recipe("base", "1.10")
    bt.recipe("tool")
    bt.recipe("lib", dependencies=[("base", "1.10")])
    return bt.recipe("app", dependencies=[("lib", "1.0")], builddependencies=[("tool", "1.0")])


@pytest.mark.parametrize(
    ("specification", "left_out"),
    [
        ("base", True),
        ("base=1.10", True),
        ("base=1.1", False),
        ("base=[1.9:2[", True),
        ("base=]1.10:]", False),
        ("base=[:1.10]", True),
    ],
)
def test_filter_deps(bt, stack, specification, left_out):
    assert ("base/1.10" not in modules(bt, stack, f"--filter-deps={specification}")) == left_out


def test_only_deps(bt, stack):
    assert set(bt.results("install", stack, "--only-deps")) == {"base/1.10", "lib/1.0", "tool/1.0"}
    assert not bt.software("app").exists()


def test_graph_and_why(bt, stack):
    dot, mermaid = bt("plan", stack, "--graph").stdout, bt("plan", stack, "--graph=mermaid").stdout
    assert (dot.count("->"), dot.count("dashed"), mermaid.count(" --> "), mermaid.count("-.->")) == (3, 1, 2, 1)
    assert bt("plan", stack, "--why", "base").stdout == "app/1.0 → lib/1.0 → base/1.10\n"
    assert bt("plan", stack, "--why=tool").stdout == "app/1.0 → tool/1.0 (to build)\n"
    assert "did you mean 'base'?" in bt("plan", stack, "--why=bass", status=2).stderr


def test_module_only_checks_the_prefix_and_builds_nothing(bt):
    count = {"prebuildopts": f"echo x >> {bt.top}/builds &&"}
    assert "there is nothing in" in bt("install", bt.package(**count), "--module-only", status=2).stderr
    bt("install", "hello")
    bt("install", bt.package(modextravars={"NEW": "1"}, **count), "--module-only", "--rebuild")
    assert bt.shell("module load hello; echo $NEW") == "1\n"
    assert bt.results("install", "hello") == {"hello/1.0": "present"}
    bt("install", bt.package(sanity_check_commands=["false"], **count), "--module-only", status=1)
    bt("install", bt.package(configopts="--new", **count), "--module-only")
    assert bt.json("plan", "hello")["packages"][0]["state"] == "outdated"
    assert (bt.top / "builds").read_text() == "x\n"


def test_try_software_version_builds_the_other_source_and_records_its_checksum(bt):
    path = bt.package()
    path.write_text(path.read_text().replace("['hello-1.0.tar.gz']", "[SOURCE_TAR_GZ]"))
    bt("fetch", path)
    (bt.sources / "hello-1.10.tar.gz").write_bytes(
        data := tarball({**HELLO, "hello.c": HELLO["hello.c"].replace("hello", "new")})
    )
    assert sha256(data) in bt("install", path, "--try-software-version=1.10").stderr
    assert bt.shell("module load hello/1.10; hello") == "new\n"
    assert json.loads(bt.software("hello/1.10/.bt/receipt.json").read_text())["sources"] == {
        "hello-1.10.tar.gz": sha256(data)
    }
    fixed = bt.package("other")
    assert "no source's name depends on the version" in bt("plan", fixed, "--try-software-version=2", status=2).stderr


def test_an_easystack_with_options_for_single_entries(bt, stack):
    (bt.cwd / "stack.yml").write_bytes(
        b"\xef\xbb\xbfeasyconfigs:\r\n  - app-1.0.eb\r\n  - tool-1.0:\r\n      options:\r\n"
        b"        try-software-version: 1.10\r\n        rpath: False\r\n        debug: True\r\n  - lib-1.0.eb:"
    )
    assert len(modules(bt, "stack.yml")) == 5
    bt("--easystack", "stack.yml", "-r")
    assert [each["module"] for each in bt.json("list", "tool")["packages"]] == ["tool/1.0", "tool/1.10"]
    bt.recipe("app", modextravars={"NEW": "1"})
    assert (
        "app/1.0 is outdated (builddependencies, dependencies, modextravars changed); --rebuild-outdated"
        in bt("install", "stack.yml").stderr
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("easyconfigs:\n - tool\n - absent-1.eb: {options: {rebuild: true}}", "stack.yml:3: no recipe matches"),
        ("easyconfigs:\n - tool\n - lib: {options: {rebild: true}}", "stack.yml:3: bt has no option --rebild"),
        ("easyconfigs:\n - tool:\n   options: {}", "stack.yml:2: an entry names one recipe"),
        ("easyconfig:\n - tool", "stack.yml:1: unknown key 'easyconfig'; did you mean 'easyconfigs'?"),
        ("", "stack.yml:1: an easystack is"),
    ],
)
def test_a_bad_easystack_builds_nothing(bt, stack, text, cause):
    (bt.cwd / "stack.yml").write_text(text)
    assert cause in bt("install", "stack.yml", status=2).stderr
    assert not bt.software("tool").exists()
