import pytest


@pytest.mark.parametrize("method", ["__init__(self)", "tools(self, recipe)", "problems(self, recipe)"])
@pytest.mark.parametrize("command", ["plan", "install"])
def test_an_exception_in_a_sites_easyblock_is_one_message_with_its_file_and_line(bt, command, method):
    text = f"import json\nfrom buildtool.build.api import *\nclass Own(EasyBlock):\n    def {method}:\n"
    (bt.cwd / "own.py").write_text(f"{text}        json.loads('')\n")
    message = bt(command, bt.recipe(easyblock="Own"), "--include-easyblocks=own.py", status=2).stderr
    assert message.startswith(f"the easyblock Own failed on demo/1.0: {bt.cwd}/own.py:5: JSONDecodeError: Expecting")
    assert message.count("\n") == 1


def test_a_problem_that_an_easyblock_finds_has_its_file_and_line(bt):
    text = "from buildtool.build.api import *\nclass Own(EasyBlock):\n"
    (bt.cwd / "own.py").write_text(f"{text}    def problems(self, recipe): return [('version', 'too old')]\n")
    path = bt.recipe(easyblock="Own")
    (problem,) = bt.json("plan", path, "--include-easyblocks=own.py", status=2)["packages"][0]["problems"]
    assert (problem["file"], problem["line"]) == (str(path), 3)
    assert problem["message"].startswith(f"{path}:3:1: too old\n")
