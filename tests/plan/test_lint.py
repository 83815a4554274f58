import pytest
from support.sandbox import ROOT


@pytest.mark.parametrize(
    ("parameters", "rule"),
    [
        ({"sources": ["x.tar.gz"]}, "checksum"),
        ({"exts_list": [("ext", "1.0")]}, "checksum"),
        ({"patches": ["absent.patch"]}, "patch"),
        ({"configopts": "%(vesrion)s"}, "template"),
        ({"text": "versionsuffix = '-x'"}, "file-name"),
        ({"easyblock": "ConfigureMake"}, "sanity-check"),
        ({"configopts": "x" * 120}, "line-length"),
        ({"text": "configopts = '' \n"}, "trailing-space"),
        ({"text": "local_unused = 1"}, "unused-variable"),
        ({"configopts": "a", "text": "configopts = 'b'"}, "set-twice"),
        ({"text": "import os"}, "readable"),
    ],
)
def test_each_rule_finds_its_fault_and_no_other(bt, parameters, rule):
    (finding,) = bt.json("check", bt.recipe(**parameters), status=2)["findings"]
    assert finding["rule"] == rule
    assert "demo-1.0.eb:" in finding["message"]


def test_the_shipped_recipes_are_clean(bt):
    assert bt("--check-contrib", *ROOT.glob("easyconfigs/*/*/*.eb")).stdout == ""
