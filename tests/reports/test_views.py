import json
import re
from xml.etree import ElementTree

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from buildtool.reports import markdown

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
TEXTS = st.text("`~*_[]()<>!&#@|\\$-+=:. \nab1", max_size=30)
CMAKE = """cmake_minimum_required(VERSION 3.16)
project(p NONE)
enable_testing()
add_test(one true)
add_test(two true)
install(PROGRAMS configure DESTINATION bin RENAME hello)
"""


def report(bt, *arguments, name="report.md", **options):
    bt(*arguments, "--dump-test-report", bt.top / name, **options)
    return (bt.top / name).read_text()


def test_a_report_holds_the_evidence_and_counts_only_what_was_built(bt):
    bt(bt.recipe("base"))
    path = bt.package(
        easyblock="CMakeMake", files={"CMakeLists.txt": CMAKE}, runtest=True, dependencies=[("base", "1.0")]
    )
    text = report(bt, path)
    assert "Build succeeded for 1 out of 1 (1 easyconfigs in total)" in text
    assert re.search(r"\| `hello/1.0` .* configure [\d.]+ s, .*\| 2 passed, 0 failed, 0 skipped \(CTest\) \|", text)
    assert re.search(r"```mermaid\ngantt\n.*section hello/1.0\n +fetch :\d+, \d+\n", text, re.DOTALL)
    assert re.search("'([0-9a-f]{64})'", path.read_text())[1] in text
    assert "| Host compiler | gcc" in text
    assert "| parallel | `2` |" in text


def test_an_installed_recipe_is_really_built_in_a_throwaway_prefix_unless_it_is_rebuilt(bt):
    bt(path := bt.recipe(postinstallcmds=[f"echo %(installdir)s >> {bt.top}/builds"]))
    receipt = (own := bt.software("demo/1.0") / ".bt/receipt.json").read_text()
    assert "built in a throwaway prefix" in report(bt, path)
    assert own.read_text() == receipt
    assert "Build succeeded for 1 out of 1" in report(bt, path, "--rebuild")
    first, throwaway, again = (bt.top / "builds").read_text().split()
    assert first == again != throwaway
    assert list((bt.prefix / "build").iterdir()) == []


def test_what_is_built_on_a_throwaway_prefix_is_thrown_away_too(bt):
    bt(base := bt.recipe("base"))
    assert "2 out of 2" in report(bt, base, bt.recipe(dependencies=[("base", "1.0")]))
    assert not bt.software("demo/1.0").exists()


def test_junit_and_json_are_views_of_the_same_run(bt):
    bad = bt.recipe("bad", postinstallcmds=[r"printf '<&\x01\xff]]>\n'; false"])
    paths = [bad, bt.recipe("good"), bt.recipe("above", dependencies=[("bad", "1.0")])]
    suite = ElementTree.fromstring(report(bt, *paths, "-k", name="report.xml", status=1))[0]
    assert [suite.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["3", "1", "0", "1"]
    assert "<&\ufffd]]>" in suite.find("testcase/failure").text
    entries = json.loads(report(bt, "report", "show", name="report.json"))["entries"]
    assert [each["outcome"]["result"] for each in entries] == ["failed", "built", "skipped"]


def test_a_test_run_is_on_record_too(bt):
    bt(path := bt.package())
    assert "Sanity check succeeded for 1 out of 1" in report(bt, "test", path)
    assert [run["goal"] for run in bt.json("report", "list")["runs"]] == ["install", "test"]


@pytest.mark.parametrize("name", ["report.txt", "/dev/null/report.md"])
def test_a_report_that_could_not_be_written_is_refused_before_the_build(bt, name):
    assert "--dump-test-report" in bt(bt.recipe(), "--dump-test-report", name, status=2).stderr
    assert not bt.software("demo").exists()


def test_no_secret_reaches_a_file_a_terminal_or_the_forge(github, bt):
    env = {"DB_PASS": "hunter2-db", "ftp_proxy": "http://me:pr0xy-word@localhost:1", "BT_KEEP_ENV": "DB_PASS,ftp_proxy"}
    github.alice("--new-pr", good := bt.recipe("good", postinstallcmds=["env"]))
    bad = bt.recipe("bad", postinstallcmds=['echo "a.c:1:1: error: $DB_PASS $ftp_proxy"; false'])
    done = github.alice(good, bad, "-k", "-u", "--pr=1", env=env, status=1)
    (comment,) = github.comments()
    assert "error: [redacted] http://[redacted]@localhost:1" in comment
    stored = [path.read_text(errors="replace") for path in bt.prefix.rglob("*") if path.is_file()]
    for text in (done.stdout, done.stderr, comment, github.report(comment), *stored):
        assert not re.search(f"hunter2-db|pr0xy-word|{github.forge.tokens['alice']}", text)


def test_a_log_breaks_out_of_no_block_and_mentions_no_one(github, bt):
    github.alice("--new-pr", bt.recipe(description="By @bob."))
    github.alice(bt.recipe(postinstallcmds=["printf '```\\n@bob <img>\\n````\\n'; false"]), "-u", "--pr=1", status=1)
    (comment,) = github.comments()
    for text in (comment, github.report(comment), github.forge.pulls[0]["body"]):
        outside = " ".join(token.content for token in PARSER.parse(text) if token.type != "fence")
        assert not re.search("@bob|<img", outside)


@given(TEXTS)
def test_any_text_stays_in_its_block(text):
    assert [token.content for token in PARSER.parse(markdown.block(text))] == [f"{text}\n"]


@given(TEXTS.filter(str.strip), st.sampled_from([markdown.plain, markdown.code]))
def test_any_text_stays_text_in_its_cell(text, quote):
    cells = [token for token in PARSER.parse(f"| {quote(text)} | end |\n|---|---|\n") if token.type == "inline"]
    assert {child.type for child in cells[0].children} <= {"text", "code_inline"}
    assert "".join(child.content for child in cells[0].children).replace("\u200b", "") == " ".join(text.split())
    assert cells[1].content == "end"
