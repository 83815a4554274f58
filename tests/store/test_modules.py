import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.sandbox import PROGRAMS

from buildtool.store.modules.module_file import lua_string, tcl_string

AWKWARD = "a ]==] $x [pwd] {b \"c\" 'd' \\n `id` $(id) é ✓; e"
TOOLS = pytest.mark.parametrize(("syntax", "tool"), [("Lua", "lmod"), ("Tcl", "lmod"), ("Tcl", "modulecmd")])
TEXTS = st.lists(
    st.text(st.sampled_from("\\\"'$[]{}=\n\r\t\x1a\x7f 019nux;#é✓"), max_size=12), min_size=20, max_size=20
)


@settings(max_examples=25)
@given(TEXTS)
def test_quoted_text_reads_back_exactly_in_lua_and_tcl(texts):
    lua = "\n".join(f"io.write({lua_string(text)}, '\\0')" for text in texts)
    tcl = "fconfigure stdout -translation lf\n" + "\n".join(
        f"puts -nonewline {tcl_string(text)}; puts -nonewline \\0" for text in texts
    )
    for command, script in (([PROGRAMS.parent / "usr/bin/lua5.3", "-"], lua), ([PROGRAMS / "tclsh"], tcl)):
        printed = subprocess.run(command, input=script.encode(), capture_output=True, env={"LC_ALL": "C.UTF-8"}).stdout
        assert printed.decode().split("\0")[:-1] == texts


@TOOLS
def test_a_recipes_text_stays_text_in_a_real_module_tool(bt, syntax, tool):
    variables = {"TEXT": {"value": AWKWARD, "resolve_env_vars": False}}
    path = bt.recipe(description=AWKWARD, modextravars=variables, modloadmsg=AWKWARD)
    bt("install", path, "--module-syntax", syntax)
    assert bt.shell('module load demo; printf %s "$TEXT"', tool) == AWKWARD
    for command in ("help", "whatis", "load"):
        assert AWKWARD in bt.shell(f"module {command} demo/1.0 2>&1", tool)


@TOOLS
def test_dependencies_load_and_unload_with_a_module(bt, syntax, tool):
    bt.package()
    bt("install", bt.recipe(dependencies=[("hello", "1.0")]), "--module-syntax", syntax)
    assert bt.shell('module load demo; hello; module unload demo; echo "$PATH"', tool) == f"hello\n{bt.env['PATH']}\n"


@TOOLS
def test_bt_env_sets_what_the_module_sets(bt, syntax, tool):
    bt.package("my-lib++")
    paths = {"EXTRA": ["a", "b"], "LIST": {"paths": "a", "delimiter": ";", "prepend": False}}
    commands = ["cd %(installdir)s && mkdir a b bin && touch a/x b/x bin/x"]
    path = bt.recipe(
        dependencies=[("my-lib++", "1.0")],
        modextrapaths=paths,
        modextravars={"TEXT": AWKWARD},
        postinstallcmds=commands,
    )
    bt("install", path, "--module-syntax", syntax)
    script = "export LIST=z; {}; printenv PATH EXTRA LIST TEXT EBROOTMYMINLIBPLUSPLUS EBVERSIONDEMO"
    assert bt.shell(script.format('eval "$(bt env DEMO)"')) == bt.shell(script.format("module load demo"), tool)


def test_a_new_description_rewrites_the_module_without_a_build(bt):
    bt("install", bt.recipe(moduleclass="tools"))
    assert bt.results("install", bt.recipe(moduleclass="tools", description="Better.")) == {"demo/1.0": "republished"}
    assert "Better." in (bt.prefix / "modules/tools/demo/1.0.lua").read_text()


def test_bt_env_for_what_is_not_installed_prints_no_code(bt):
    done = bt("env", "ucx", status=2)
    assert done.stdout == ""
    assert "bt install ucx" in done.stderr
