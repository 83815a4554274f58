import pytest


def test_hooks_change_recipes_and_surround_steps(bt):
    hooks = bt.cwd / "hooks.py"
    hooks.write_text(
        "def on_parse(values):\n    values['modextravars'] = {'SITE': 'ours'}\n"
        "def before_step(step, build):\n    if step == 'build':\n        build.run('sed -i s/hello/hooked/ hello.c')\n"
        "def after_step(step, build):\n    if step == 'install':\n"
        "        (build.prefix / 'NOTE').write_text(build['name'])\n"
    )
    bt("install", bt.package(), "--hooks", hooks)
    assert bt.shell("module load hello; hello; echo $SITE; cat $EBROOTHELLO/NOTE") == "hooked\nours\nhello"
    hooks.write_text(hooks.read_text().replace("ours", "mine"))
    assert bt.json("plan", "hello", "--hooks", hooks)["packages"][0]["state"] == "outdated"


@pytest.mark.parametrize(
    ("text", "cause", "status"),
    [
        ("def pre_configure_hook(self): pass", "pre_configure_hook is written for EasyBuild's objects. Port it", 2),
        ("from easybuild.tools import x", "imports EasyBuild", 2),
        ("def before_steps(step, build): pass", "did you mean 'before_step'?", 2),
        ("def after_step(step, build):\n    1 / 0", "hooks.py:2: ZeroDivisionError", 1),
    ],
)
def test_bad_hooks(bt, text, cause, status):
    (bt.cwd / "hooks.py").write_text(text)
    assert cause in bt("install", bt.recipe(), "--hooks=hooks.py", status=status).stderr


@pytest.mark.parametrize("setting", ["hooks", "include-easyblocks"])
def test_a_file_that_site_code_leaves_open_is_written_out(bt, setting):
    code, log = bt.top / "site.py", bt.top / "site.log"
    code.write_text(f"import sys\nsys.site_log = open({str(log)!r}, 'w')\nsys.site_log.write('loaded')\n")
    easyblock = "from buildtool.build.api import EasyBlock\nclass Mine(EasyBlock): pass\n"
    with open(code, "a") as file:
        file.write("def on_parse(values): pass\n" if setting == "hooks" else easyblock)
    recipe = bt.recipe()
    for _ in ("without a cache", "with one"):
        bt("plan", recipe, f"--{setting}={code}")
        assert log.read_text() == "loaded"
