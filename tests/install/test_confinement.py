"""What a site's own build can write and leave behind: with namespaces, with Landlock, with both and with neither."""

import json
import os
import signal

import pytest
from support.faults import USERS
from support.kernels import HELD, kernel_with
from support.processes import of_its_ancestors
from support.sandbox import gate, is_alive, reached, wait_for

TOKEN = "made-up-token-1234"
CONFINING = ("both", "namespaces", "landlock")


def on(*kernels, users=USERS):
    cases = [(kernel, user) for kernel in kernels for user in users]
    return pytest.mark.parametrize("site", cases, indirect=True, ids="-".join)


@pytest.fixture
def site(request, bt, tmp_path_factory):
    """`bt` as one kind of user on one kind of kernel, with nothing in sandbox-allow."""
    bt.kernel, user = request.param
    bt.through = [*USERS[user], *kernel_with(bt.kernel, tmp_path_factory.getbasetemp())]
    bt.env["BT_SANDBOX_ALLOW"] = None
    return bt


def receipt(bt, module="demo/1.0"):
    return json.loads(bt.software(f"{module}/.bt/receipt.json").read_text())


@on(*CONFINING)
def test_a_write_outside_is_refused_and_named_until_it_is_allowed(site):
    site("install", site.package("lib"), site.recipe("demo", "0.9", postinstallcmds=["echo old > %(installdir)s/a"]))
    (outside := site.top / "shared data").mkdir()
    places = [site.software("lib/1.0/bin/hello"), site.software("demo/0.9/a"), site.software("demo/2.0")]
    places += [site.prefix / "modules/all/lib/1.0.lua", site.home / ".bashrc", site.sources / "a", outside / "a"]
    for place in places:
        before = place.exists() and place.read_bytes()
        path = site.recipe(dependencies=[("lib", "1.0")], postinstallcmds=[f"echo changed > '{place}'"])
        said = site("install", path, status=1).stderr
        assert f"The sandbox refused a write to {place}\n" in said
        assert "sandbox-allow" in said
        assert before == (place.exists() and place.read_bytes())
    site("install", path, "--sandbox-allow", outside, "--sandbox-allow", site.home)
    assert (outside / "a").read_text() == "changed\n"


@on("both", "landlock", users=["user"])
def test_a_refused_write_that_the_build_passes_over_gets_a_warning(site):
    said = site("install", site.recipe(postinstallcmds=[f"touch {site.home}/a; true"])).stderr
    assert f"refused a write to {site.home}/a" in said


@on("both", "namespaces")
def test_namespaces_also_guard_modes_and_give_a_build_its_own_tmp(site):
    site("install", site.package("lib"))
    name = f"bt-test-{os.urandom(4).hex()}"
    own = [f"touch /tmp/{name} /var/tmp/{name} /dev/shm/{name}", "! mount -o remount,rw,bind /"]
    own += ["! chmod 0 $EBROOTLIB/bin/hello", "! touch -d 2001-01-01 $EBROOTLIB/bin/hello"]
    site("install", site.recipe(dependencies=[("lib", "1.0")], postinstallcmds=own))
    assert not [top for top in ("/tmp", "/var/tmp", "/dev/shm") if os.path.exists(f"{top}/{name}")]
    site("verify", "lib")


@on(*CONFINING)
def test_a_build_reads_the_users_files_but_not_the_token(site):
    (token := site.home / ".config/buildtool/github-token").parent.mkdir(parents=True)
    token.write_text(TOKEN), token.chmod(0o600), (site.home / "licence").write_text("licensed")
    command = (
        f"(cat {site.home}/licence {token}; {of_its_ancestors('environ', f'root{token}')}) > %(installdir)s/seen; true"
    )
    site("install", site.recipe(postinstallcmds=[command]), env={"GITHUB_TOKEN": f"{TOKEN}-too"})
    seen = site.software("demo/1.0/seen").read_bytes()
    assert seen.startswith(b"licensed")
    assert TOKEN.encode() not in seen
    site(
        "install",
        "demo",
        "--rebuild",
        "--disable-sandbox",
        "--disable-mount-namespace",
        env={"GITHUB_TOKEN": f"{TOKEN}-too"},
    )
    assert f"{TOKEN}-too".encode() in site.software("demo/1.0/seen").read_bytes()


@on(*HELD)
def test_the_doctor_the_receipt_and_the_report_say_what_held(site):
    (temporary := site.top / "tmp").mkdir()
    path = site.recipe(postinstallcmds=["mktemp > %(installdir)s/made"])
    site("install", path, "--dump-test-report", report := site.top / "report.md", env={"TMPDIR": str(temporary)})
    assert receipt(site)["sandbox"] == HELD[site.kernel]
    assert f"| Sandbox | {HELD[site.kernel]} |" in report.read_text()
    assert site.software("demo/1.0/made").read_text().startswith(f"{temporary}/bt-")
    assert not os.listdir(temporary)
    findings = {each["check"]: " ".join(each["findings"]) for each in site.json("doctor", status=None)["checks"]}
    wanted = {
        "namespaces": "",
        "landlock": "Builds are confined by Landlock alone",
        "unconfined": "Builds are unconfined",
    }
    assert findings["sandbox"].partition(",")[0].partition(":")[0] == wanted[HELD[site.kernel]]
    assert bool(findings["pull-request-isolation"]) == (HELD[site.kernel] != "namespaces")


@on("both", users=["user"])
def test_without_the_sandbox_a_build_writes_anywhere_and_the_receipt_says_so(site):
    site("install", site.recipe(postinstallcmds=[f"touch {site.home}/a"]), "--disable-sandbox")
    assert (site.home / "a").exists()
    assert receipt(site)["sandbox"] == "unconfined"


@on(*HELD, users=["user"])
@pytest.mark.parametrize(
    "parameters",
    [
        {"postinstallcmds": ["ln hello.c %(installdir)s/a"]},
        {"postinstallcmds": ["rm -rf %(installdir)s && mkdir -p %(installdir)s/bin", "cp hello.c %(installdir)s/a"]},
        {"dontcreateinstalldir": True, "preinstallopts": "mkdir %(installdir)s && cp hello.c %(installdir)s/a &&"},
        {"files": {"early.sh": "#!/bin/sh\n. ./config.mk; cp hello.c $PREFIX/a\n"}, "prebuildopts": "./early.sh &&"},
    ],
    ids=["link", "remake", "make", "early"],
)
def test_a_rebuild_works_wherever_the_first_build_did(site, parameters):
    path = site.package(**parameters, sanity_check_paths={"files": ["a"], "dirs": []})
    site("install", path)
    first = receipt(site, "hello/1.0")["id"]
    site("install", path, "--rebuild")
    assert receipt(site, "hello/1.0")["id"] != first
    assert sorted(os.listdir(site.software("hello"))) == [".1.0.old", "1.0"]
    site("rollback", "hello"), site("verify", "hello")


@on(*HELD, users=["user"])
def test_a_failed_rebuild_that_wrote_to_its_prefix_early_leaves_the_old_install(site):
    def edition(text, then):
        script = f"#!/bin/sh\n. ./config.mk; echo {text} > $PREFIX/part; {then}\n"
        return site.package(files={"early.sh": script}, prebuildopts="./early.sh &&")

    site("install", edition("old", "true"))
    assert "The previous install is untouched" in site("install", edition("new", "false"), status=1).stderr
    assert site.software("hello/1.0/part").read_text() == "old\n"


@on(*HELD, users=["user"])
def test_a_hard_link_opens_no_private_file(site):
    (key := site.home / "key").write_text("private"), key.chmod(0o600)
    path = site.recipe(postinstallcmds=[f"ln {key} %(installdir)s/a", "ln %(installdir)s/a %(installdir)s/b"])
    done = site("install", path, status=0 if site.kernel == "neither" else 1)
    assert key.stat().st_mode & 0o777 == 0o600
    if done.returncode:
        assert f"refused a write to {key}" in done.stderr
    else:
        assert site.software("demo/1.0/a").samefile(site.software("demo/1.0/b"))


@on(*HELD, users=["user"])
@pytest.mark.parametrize("ending", [None, signal.SIGTERM, signal.SIGKILL])
def test_no_process_outlives_its_build_whatever_session_it_moved_to(site, ending):
    (marks := site.top / "marks").mkdir()
    daemon = f"(setsid sh -c \"trap '' TERM; {gate(marks / 'daemon').replace('$', chr(92) + '$')}\" &)"
    wait = gate(marks / "build") if ending else f"until test -e {marks}/daemon.reached; do sleep 0.02; done"
    process = site.start("install", site.recipe(postinstallcmds=[daemon + " && " + wait]), "--sandbox-allow", marks)
    pid = reached(marks / "daemon")
    if ending:
        process.send_signal(ending)
    process.wait()
    if ending == signal.SIGKILL:
        wait_for(lambda: not is_alive(pid), 10)
    assert not is_alive(pid)


@on("both", "landlock", users=["user"])
def test_bts_own_writes_follow_no_link_that_a_build_left(site):
    (private := site.home / "private").mkdir(mode=0o700), (private / "file").write_text("kept")
    inside = f"mkdir .bt && ln -s {private}/file .bt/build.log && ln -s {private}/file .bt/files.jsonl"
    for command in (f"ln -s {private} .bt", inside):
        site("install", site.recipe(postinstallcmds=[f"cd %(installdir)s && {command}"])), site("verify", "demo")
    site("install", site.recipe(postinstallcmds=[f"rmdir %(installdir)s && ln -s {private} %(installdir)s"]), status=1)
    assert (os.listdir(private), (private / "file").read_text()) == (["file"], "kept")
    assert private.stat().st_mode & 0o777 == 0o700


@on("both", "landlock", users=["user"])
def test_checks_and_the_shell_are_confined_too(site):
    site("install", site.recipe(sanity_check_commands=[f"! test -e {site.home}/now || touch %(installdir)s/late"]))
    (site.home / "now").touch()
    assert f"refused a write to {site.software('demo/1.0/late')}" in site("test", "demo", status=1).stderr
    site("install", site.recipe("broken", postinstallcmds=["false"]), status=1)
    (script := site.top / "typed").write_text(f"touch {site.home}/a\ntouch here && exit 7\n")
    with script.open() as typed:
        site("shell", "broken", stdin=typed, status=7)
    assert not (site.home / "a").exists()
