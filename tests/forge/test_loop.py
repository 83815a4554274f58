"""From a new recipe to its test reports, on a real Gitea and on the stand-in for GitHub."""

import re

import pytest
from support.project import TOP, git
from support.sandbox import gate, let_through, reached, sha256, wait_for, write_files

PATCH = '--- a/hello.c\n+++ b/hello.c\n@@ -3,1 +3,1 @@\n-    puts("hello");\n+    puts("patched");\n'


def test_a_recipe_is_proposed_tested_on_two_nodes_and_reported_on(project, bt):
    (bt.cwd / "hello-fix.patch").write_text(PATCH)
    check = ["hello | grep patched"]
    path = bt.package(patches=["hello-fix.patch"], dependencies=[("base", "1.0")], sanity_check_commands=check)
    url = project.alice("--new-pr", path).stdout.strip()
    pull = project.api("pulls/1")
    assert (pull["html_url"], pull["title"]) == (url, "{base}[system/system] hello v1.0")
    assert pull["body"] == "(created using `bt --new-pr`)\n\nA test."
    assert project.files() == ["h/hello/hello-1.0.eb", "h/hello/hello-fix.patch"]

    said = project.bob("--from-pr", "1", "--upload-test-report").stderr
    assert f"by alice, at commit {project.head()}" in said
    project.alice("--from-pr=1", "-u", "--installpath", bt.top / "another-node", **project.away)
    bobs, alices = project.comments()
    assert re.fullmatch(
        r"Test report by @bob\n\*\*SUCCESS\*\*\nBuild succeeded for 2 out of 2 \(1 easyconfigs in this PR\)\n"
        rf"\S+ - Linux .+, Python 3\.[\d.]+\nTested commit {project.head()[:7]}\.\n"
        r"See http\S+ for a full test report\.",
        bobs,
    )
    assert alices.startswith("Test report by @alice\n**SUCCESS**")
    assert project.head() in project.report(bobs)
    assert project.head() in project.report(alices)
    assert str(bt.top) not in project.report(bobs)


def test_a_failure_is_reported_with_its_step_and_first_error_and_then_put_right(project, bt):
    project.alice("pr", "new", bt.package(files={"hello.c": "#include <absent.h>\n"}))
    project.bob("--from-pr", "1", "-u", status=1)
    (comment,) = project.comments()
    assert "**FAILED**\nBuild succeeded for 0 out of 1" in comment
    assert "`hello/1.0` failed in the build step:\n```text\nhello.c:1:10: fatal error: absent.h" in comment
    before = project.head()
    project.alice("--update-pr", "1", path := bt.package())
    wait_for(lambda: project.head() != before)
    assert "has these files already" in project.alice("pr", "update", "1", path).stderr
    project.bob("--from-pr", "1", "-u")
    assert "**SUCCESS**" in project.comments()[1]


def test_with_no_files_the_checkouts_changes_go_to_the_parent_of_its_remote_and_it_is_untouched(project, bt):
    def state():
        return {path: path.read_bytes() for path in clone.rglob("*") if path.is_file()}

    project.alice("--new-pr", bt.recipe("first"))
    git(bt.top, "clone", f"{project.forge.url}/alice/{project.repo}.git", clone := bt.top / "clone")
    bt.recipe("committed", folder=clone)
    git(clone, "add", ".")
    git(clone, "commit", "-m", "Add one")
    bt.recipe("untracked", folder=clone / "drafts", moduleclass="lib")
    bt.recipe("base", folder=clone / TOP / "b/base", description="Changed.")
    (clone / "notes.diff").write_text("not part of it")
    before = state()
    project.alice("--new-pr", cwd=clone, env={"BT_PR_TARGET_ACCOUNT": None, "BT_PR_TARGET_REPO": None})
    assert project.files(2) == ["b/base/base-1.0.eb", "c/committed/committed-1.0.eb", "u/untracked/untracked-1.0.eb"]
    assert project.api("pulls/2")["title"] == "{base,lib}[system/system] committed v1.0, untracked v1.0, base v1.0"
    assert state() == before


def test_a_repeat_makes_no_second_branch_or_pull_request(project, bt):
    assert project.alice("--new-pr", path := bt.recipe()).stdout == project.alice("--new-pr", path).stdout
    assert "bt --update-pr 1" in project.alice("--new-pr", bt.recipe(description="Other."), status=2).stderr
    assert len(project.branches()) == 2
    assert len(project.api("pulls")) == 1


def test_a_fork_that_is_behind_takes_a_branch_from_the_targets_head(project, bt):
    project.alice("--new-pr", bt.recipe("first"))
    for number in range(3):
        project.push({"README": str(number)})
    project.alice("--new-pr", bt.recipe("second"))
    assert project.files(2) == ["s/second/second-1.0.eb"]


def test_the_owner_of_the_target_needs_no_fork(project, bt):
    project.bob("--new-pr", bt.recipe(), "--pr-title=My title", "--pr-descr=Why.", "--pr-branch-name=mine")
    assert project.branches("bob") == ["develop", "mine"]
    assert [project.api("pulls/1")[key] for key in ("title", "body")] == [
        "My title",
        "(created using `bt --new-pr`)\n\nWhy.",
    ]


def test_patches_of_extensions_and_on_the_target_branch_are_found(project, bt):
    project.push({f"{TOP}/h/hello/old.patch": PATCH})
    (bt.cwd / "ext.patch").write_text(PATCH)
    options = {"patches": ["ext.patch"], "checksums": ["0" * 64, sha256(PATCH.encode())]}
    extended = bt.recipe("extended", exts_list=[("ext", "1", options)])
    project.alice(
        "--new-pr", extended, bt.package(patches=["old.patch"], sanity_check_commands=["hello | grep patched"])
    )
    assert project.files() == ["e/extended/ext.patch", "e/extended/extended-1.0.eb", "h/hello/hello-1.0.eb"]
    project.bob("--from-pr", "1", "hello")


def test_a_merged_pull_request_is_built_from_its_commit_after_its_files_have_moved(project, bt):
    project.alice("--new-pr", bt.recipe(dependencies=[("base", "1.0")]))
    project.forge.merge(project.name, 1)
    project.push({f"{TOP}/d/demo/demo-1.0.eb": None, f"{TOP}/b/base/base-1.0.eb": None, "README": "moved"})
    assert "(merged)" in project.bob("--from-pr", "1").stderr
    assert bt.software("base/1.0").exists()
    assert bt.software("demo/1.0").exists()


def test_the_report_says_that_the_head_moved_during_the_test(project, bt):
    project.alice("--new-pr", bt.recipe(postinstallcmds=[gate(bt.top / "gate")]))
    tested = project.head()
    process = bt.start("--from-pr", "1", "-u", env={"GITHUB_TOKEN": project.forge.tokens["bob"]}, **project.away)
    reached(bt.top / "gate")
    project.alice("--update-pr", "1", bt.recipe())
    wait_for(lambda: project.head() != tested)
    let_through(bt.top / "gate")
    assert process.wait() == 0
    (comment,) = project.comments()
    note = f"Tested commit {tested[:7]}. The head of the pull request has since moved to {project.head()[:7]}."
    assert note in comment
    assert note in project.report(comment)


def test_the_last_run_is_posted_later_once_and_just_as_it_was_shown(project, bt):
    project.alice("--new-pr", bt.recipe())
    project.bob("--from-pr", "1")
    shown = bt.json("report", "show", env={"GITHUB_TOKEN": project.forge.tokens["bob"]})
    project.bob("--upload-test-report")
    assert "It was posted before." in project.bob("report", "upload").stdout
    (comment,) = project.comments()
    assert re.sub(r"See \S+", "See REPORT_URL", comment) == shown["comment"]
    assert project.report(comment) == shown["report"]


def test_a_report_on_local_files_does_not_claim_to_have_tested_the_pull_request(project, bt):
    project.alice("--new-pr", path := bt.recipe())
    project.alice(path, "-u", "--pr", "1")
    assert "Tested files that were not taken from this pull request." in project.comments()[0]


def test_easyblocks_of_a_pull_request_run_only_when_asked_for(project, bt):
    block = f"open('{bt.top}/ran', 'w')\nfrom easyblocks.bundle import Bundle\nclass Own(Bundle): pass\n"
    recipe = bt.recipe(easyblock="Own", folder=bt.top).read_text()
    project.propose({"easyblocks/own.py": block, f"{TOP}/d/demo/demo-1.0.eb": recipe})
    assert "without --include-easyblocks-from-pr" in project.bob("--from-pr", "1", status=2).stderr
    assert not (bt.top / "ran").exists()
    project.bob("--from-pr", "1", "--include-easyblocks-from-pr")
    assert bt.software("demo/1.0").exists()


def test_every_page_of_a_large_pull_request_is_read(project, bt):
    names = [f"p{number}" for number in range(120)]
    project.propose({f"{TOP}/p/{name}/{name}-1.0.eb": bt.recipe(name, folder=bt.top).read_text() for name in names})
    assert len(bt.json("plan", "--from-pr", "1")["packages"]) == len(names)


def test_a_preview_needs_no_token_and_shows_the_difference_from_the_nearest_recipe(project, bt):
    shown = bt("--preview-pr", bt.recipe("base", "2.0")).stdout
    assert shown.startswith("{base}[system/system] base v2.0\n")
    assert f"{TOP}/b/base/base-2.0.eb, beside base-1.0.eb" in shown
    assert "-version = '1.0'\n+version = '2.0'" in shown
    assert project.api("pulls") == []


@pytest.mark.parametrize(
    ("arguments", "env", "message"),
    [
        (["--new-pr", "demo"], {"GITHUB_TOKEN": None}, "this needs a token"),
        (["demo", "-u", "--pr=1"], {"GITHUB_TOKEN": None}, "this needs a token"),
        (["--new-pr", "demo"], {"GITHUB_TOKEN": "wrong"}, "does not accept the token from GITHUB_TOKEN"),
        (["--new-pr", "demo"], {"BT_GITHUB_USER": "bob"}, "the token from GITHUB_TOKEN is alice's"),
        (["--new-pr", "demo"], {"BT_PR_TARGET_REPO": None}, "which repository?"),
        (["--new-pr", "demo"], {"BT_PR_TARGET_REPO": "absent"}, "has no repository bob/absent"),
        (["--new-pr", "demo"], {"BT_PR_TARGET_BRANCH": "main"}, "has no branch main; it has by-hand, develop"),
        (["--new-pr", "unpinned"], {}, "x.tar.gz has no SHA-256 checksum"),
        (["--new-pr"], {}, "this is not a git checkout"),
        (["--from-pr", "7"], {}, "has no pull request 7"),
        (["--from-pr", "seven"], {}, "'seven' is not the number of a pull request"),
        (["demo", "-u", "--pr", "7"], {}, "has no pull request 7"),
        (["--from-pr", "1"], {}, "adds or changes no recipe"),
    ],
)
def test_bad_input_is_refused_before_any_build_or_push(project, bt, arguments, env, message):
    project.propose({"README": "no recipe"})
    bt.recipe()
    bt.recipe("unpinned", sources=["x.tar.gz"])
    assert message in project.alice(*arguments, env=env, status=2).stderr
    assert not bt.software("demo").exists()
    assert len(project.api("pulls")) == 1


def test_without_gists_a_report_needs_a_pull_request(gitea, bt):
    assert "has no gists" in gitea.alice(bt.recipe(), "-u", status=2).stderr


def test_a_pull_requests_files_come_byte_for_byte_whatever_git_is_told(github, bt):
    (bt.home / ".gitconfig").write_text("[core]\nautocrlf = true\n")
    patch = "$Id$\n"
    recipe = bt.recipe(patches=[("demo.txt", ".")], checksums=[sha256(patch.encode())], folder=bt.top).read_text()
    files = {"demo-1.0.eb": recipe, "demo.txt": patch, ".gitattributes": "* ident text eol=crlf\n"}
    number = github.propose({f"{TOP}/d/demo/{name}": text for name, text in files.items()})
    assert "1 of 1 package to build" in github.bob("plan", "--from-pr", number).stdout


def test_only_what_a_pull_request_needs_of_its_target_is_written(github, bt):
    def text(name, **parameters):
        return bt.recipe(name, folder=bt.top, **parameters).read_text()

    note = "a note\n"
    note_kept_elsewhere = {"name": "note.txt", "copy": ".", "alt_location": "notes"}
    needed = text("needed", patches=[note_kept_elsewhere], checksums=[sha256(note.encode())], tests=["checks/run"])
    script = f'#!/bin/sh\ncd "${{0%/*}}" && . ./more && find ../../.. ! -type d -printf "%y %P\\n" > {bt.top}/seen\n'
    write_files(github.work / TOP, {"n/needed/checks/run": script})
    (github.work / TOP / "n/needed/checks/run").chmod(0o755)
    files = {"n/needed/needed-1.0.eb": needed, "n/needed/checks/more": "true\n", "n/notes/note.txt": note}
    github.push({f"{TOP}/{path}": content for path, content in files.items()})
    number = github.propose({f"{TOP}/d/demo/demo-1.0.eb": text("demo", dependencies=[("needed", "1.0")])})
    github.bob("--from-pr", number)  # The script finds the file beside it.
    github.bob("--from-pr", number, "--disable-sandbox", f"--prefix={bt.top}/open")
    written = {*files, "n/needed/checks/run", "d/demo/demo-1.0.eb"}
    assert set((bt.top / "seen").read_text().splitlines()) == {f"f {path}" for path in written}


def test_a_missing_dependency_is_compared_with_the_targets_recipes(github, bt):
    recipe = bt.recipe(dependencies=[("base", "2.0"), ("bases", "1.0")], folder=bt.top).read_text()
    done = github.bob("plan", "--from-pr", github.propose({f"{TOP}/d/demo/demo-1.0.eb": recipe}), status=2)
    assert "base-1.0" in done.stdout + done.stderr
    assert re.search(r"\bbase(\?|\.?$)", done.stdout + done.stderr, re.MULTILINE)


def test_a_recipe_that_the_target_has_removed_since_is_missing(github, bt):
    recipe = bt.recipe(dependencies=[("base", "1.0")], folder=bt.top).read_text()
    number = github.propose({f"{TOP}/d/demo/demo-1.0.eb": recipe})
    github.bob("plan", "--from-pr", number)
    github.push({f"{TOP}/b/base/base-1.0.eb": None})
    done = github.bob("plan", "--from-pr", number, status=2)
    assert "no recipe" in done.stdout + done.stderr


def test_a_link_in_the_target_is_not_written(github, bt):
    (github.work / TOP / "b/base/base-2.0.eb").symlink_to(bt.recipe("base", "2.0", folder=bt.top))
    github.push({})
    recipe = bt.recipe(dependencies=[("base", "2.0")], folder=bt.top).read_text()
    done = github.bob("plan", "--from-pr", github.propose({f"{TOP}/d/demo/demo-1.0.eb": recipe}), status=2)
    assert "no recipe" in done.stdout + done.stderr
