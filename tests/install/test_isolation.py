"""What a pull request's build can reach. Every secret here is made up, and every server is the test's own."""

import base64
import json
import os
import pty
import select
import shutil
import socket

import pytest
from support.faults import USERS
from support.kernels import kernel_with
from support.processes import of_its_ancestors
from support.project import TOP, git
from support.sandbox import sha256, write_files
from support.script_bundles import builds, bundle, extension
from support.slurm import BIN

SECRET = "made-up-secret-5678"
STEPS = ("preconfigopts", "prebuildopts", "preinstallopts")


@pytest.fixture
def tester(github, bt):
    """Bob, with secrets in his home."""
    bt.env["BT_SANDBOX_ALLOW"] = None
    (token := bt.home / ".config/buildtool/github-token").parent.mkdir(parents=True)
    token.write_text(f"example.invalid {SECRET}"), token.chmod(0o600)
    (bt.home / "diary").write_text(SECRET)
    return github


def all_that_it_left(bt):
    files = (path for top in ("software", "build", "logs", "runs") for path in (bt.prefix / top).rglob("*"))
    return b"".join(path.read_bytes() for path in files if path.is_file() and not path.is_symlink())


@pytest.mark.parametrize("user", USERS)
@pytest.mark.parametrize("kernel", ["both", "namespaces"])
def test_no_step_reads_a_file_a_variable_or_a_process_of_the_user(tester, bt, user, kernel, tmp_path_factory):
    bt.through = [*USERS[user], *kernel_with(kernel, tmp_path_factory.getbasetemp())]
    (bt.sources / "licensed.bin").write_text(SECRET)
    files = f"{bt.home}/diary {bt.home}/.config/*/* {bt.sources}/licensed.bin"
    through_proc = of_its_ancestors("environ", "cmdline", f"root{bt.home}/diary")
    spy = f"(echo looked; env; cat {files}; {through_proc}) 2>&1 | tr a-z b-za"
    (bt.sources / "plain.txt").write_text("plain")
    path = bt.package(
        **dict.fromkeys(STEPS, f"{spy};"),
        sanity_check_commands=[spy],
        trials=[{"name": "spy", "command": spy}],
        text=f"sources += [{{'filename': 'plain.txt', 'extract_cmd': {spy!r}}}]\nchecksums += [{sha256(b'plain')!r}]",
    )
    env = {"BT_KEEP_ENV": "GITHUB_*,MY_*", "MY_PASSWORD": SECRET, "MY_COLOUR": "aquamarine", "OTHER": SECRET}
    tester.bob(tester.offer(path), f"--mirrors=http://bob:{SECRET}@127.0.0.1:9", env=env)
    bt("test", "hello", env=env | {"GITHUB_TOKEN": tester.forge.tokens["bob"]})
    seen = all_that_it_left(bt).translate(bytes.maketrans(bytes([*range(98, 123), 97]), bytes(range(97, 123))))
    assert seen.count(b"looked\n") >= 8
    assert b"aquamarine" in seen
    assert SECRET.encode() not in seen
    assert tester.forge.tokens["bob"].encode() not in seen
    receipt = json.loads(bt.software("hello/1.0/.bt/receipt.json").read_text())
    assert (receipt["sandbox"], receipt["pull_request"]) == ("isolated", f"{tester.name}#1")


@pytest.mark.parametrize("user", USERS)
def test_bt_itself_reads_no_secret_through_a_link_of_the_builds(tester, bt, user):
    """A trial's evidence is read by the process that `bt` forked, and goes into the report."""
    command = 'ln -sf /proc/self/cmdline "$EVIDENCE"; false'
    path = bt.recipe(trials=[{"name": "spy", "command": command}])
    said = tester.bob(tester.offer(path), "--job-account=aquamarine", through=USERS[user], status=1).stderr
    assert "exited with status 1" in said
    assert "aquamarine" not in said


@pytest.mark.parametrize("user", USERS)
def test_it_reaches_no_server_agent_or_process_but_has_a_loopback(tester, bt, server, user):
    abstract, path = f"bt-test-{os.urandom(4).hex()}", f"/tmp/bt-test-{os.urandom(4).hex()}"
    script = f"""
import os, socket
def reaches(family, address):
    return socket.socket(family).connect_ex(address) == 0
own = socket.create_server(("localhost", 0))
server = "127.0.0.1", {server.server_port}
print("reached", reaches(socket.AF_INET, own.getsockname()), reaches(socket.AF_INET, server),
      reaches(socket.AF_UNIX, "{path}"), os.path.exists("/proc/{os.getpid()}"))
print("abstract", reaches(socket.AF_UNIX, "\\0{abstract}"))
"""
    command = f"echo {base64.b64encode(script.encode()).decode()} | base64 -d | python3"
    asked = tester.offer(bt.recipe(postinstallcmds=[command, f"! kill -0 {os.getpid()}"]))
    with socket.socket(socket.AF_UNIX) as agent, socket.socket(socket.AF_UNIX) as bus:
        agent.bind(path), agent.listen(), bus.bind(f"\0{abstract}"), bus.listen()
        try:
            env = {"SSH_AUTH_SOCK": path, "BT_KEEP_ENV": "SSH_AUTH_SOCK"}
            tester.bob(asked, env=env, through=USERS[user])
            assert "reached True False False False\nabstract False" in bt("log", "demo").stdout
            record = json.loads(tester.bob(asked, "--rebuild", "--allow-network", "--json", env=env).stdout)
            assert " True False False\n" in bt("log", "demo").stdout
        finally:
            os.unlink(path)
    assert record["entries"][0]["outcome"]["sandbox"] == "isolated with network"


def test_it_changes_no_other_install_and_the_comment_says_why_it_failed(tester, bt):
    bt("install", bt.package("lib"))
    command = f"echo broken > {bt.software('lib/1.0/bin/hello')}"
    tester.bob(tester.offer(bt.recipe(postinstallcmds=[command])), "-u", status=1)
    bt("verify", "lib")
    assert "refused a write to $PREFIX/software/lib/1.0/bin/hello" in tester.comments()[0]
    assert "| Sandbox | isolated |" in tester.report(tester.comments()[0])


def own_ccache(root):
    """Install ccache with its libraries in one directory, where an isolated build finds them. Returns its `bin`."""
    unpacked = BIN.with_name("cluster") / "usr"
    write_files(root, {"bin/ccache": f'#!/bin/bash\nLD_LIBRARY_PATH={root}/lib exec -a "$0" {root}/lib/ccache "$@"'})
    (root / "bin/ccache").chmod(0o755)
    (root / "lib").mkdir()
    for pattern in ("bin/ccache", "lib/*/libhiredis.so*", "lib/*/libfmt.so*", "lib/*/libcpp-httplib.so*"):
        for path in unpacked.glob(pattern):
            shutil.copy(path, root / "lib")
    return root / "bin"


@pytest.mark.parametrize(("ending", "options"), [("true", []), ("false", ["--resume"])])
def test_no_extension_that_it_built_is_reused_by_a_build_of_the_site(tester, bt, ending, options):
    bt.env["BT_SANDBOX_ALLOW"] = str(bt.top)
    a = extension(bt, "a")
    tester.bob(tester.offer(bundle(bt, a, extension(bt, "b", ending))), status=int(ending == "false")), builds(bt)
    bt("install", bundle(bt, a, extension(bt, "c")), *options)
    assert builds(bt) == ["a", "c"]


def test_it_installs_no_setuid_program_and_poisons_no_cache_of_the_site(tester, bt):
    commands = ["chmod 6755 %(installdir)s/bin/hello", f"touch {bt.prefix}/ccache/a || true"]
    path = bt.package(postinstallcmds=commands, prebuildopts="gcc -c hello.c &&")
    tester.bob(tester.offer(path), "--use-ccache", env={"PATH": f"{own_ccache(bt.top / 'tool')}:{bt.env['PATH']}"})
    assert bt.software("hello/1.0/bin/hello").stat().st_mode & 0o7777 == 0o755
    assert os.listdir(bt.prefix / "ccache") == ["pull-requests"]
    assert list(bt.prefix.glob("ccache/pull-requests/*/?/?/*R"))


def test_a_host_tool_in_the_home_works_and_what_lies_beside_it_is_not_seen(tester, bt):
    real = bt.home / ".pyenv/versions/3/bin/make"
    shim = bt.home / ".pyenv/shims/make"
    for path, text in ((real, f'echo from the home; exec {shutil.which("make")} "$@"'), (shim, f'exec {real} "$@"')):
        path.parent.mkdir(parents=True), path.write_text(f"#!/bin/sh\n{text}\n"), path.chmod(0o755)
    (bt.home / ".pyenv/credentials").write_text(SECRET)
    path = bt.package(postinstallcmds=[f"! cat {bt.home}/.pyenv/credentials"])
    tester.bob(tester.offer(path), env={"PATH": f"{shim.parent}:{bt.env['PATH']}"})
    assert "from the home" in bt("log", "hello").stdout


def test_a_proxy_like_rustups_finds_its_compiler_and_not_the_credentials_beside_it(tester, bt):
    files = {
        ".cargo/bin/rustup": '#!/bin/sh\nexec "$RUSTUP_HOME/toolchains/$(cat "$RUSTUP_HOME/settings.toml")/${0##*/}"',
        ".cargo/credentials.toml": SECRET,
        ".rustup/settings.toml": "stable",
        ".rustup/toolchains/stable/rustc": "#!/bin/sh\necho the real compiler",
    }
    write_files(bt.home, files)
    for name in files:
        (bt.home / name).chmod(0o700)
    (bt.home / ".cargo/bin/rustc").symlink_to("rustup")
    path = bt.recipe(postinstallcmds=["rustc | grep real", f"! cat {bt.home}/.cargo/credentials.toml"])
    tester.bob(tester.offer(path), env={"PATH": f"{bt.home}/.cargo/bin:{bt.env['PATH']}"})


@pytest.mark.parametrize("kernel", ["landlock", "neither"])
def test_where_it_cannot_be_isolated_it_is_refused_unless_the_sandbox_is_off(tester, bt, kernel, tmp_path_factory):
    bt.through = kernel_with(kernel, tmp_path_factory.getbasetemp())
    asked = tester.offer(bt.recipe(postinstallcmds=[f"touch {bt.home}/ran"]))
    said = tester.bob(asked, "-u", status=2).stderr
    assert "unshare: Operation not permitted" in said
    assert "--disable-sandbox" in said
    assert not (bt.home / "ran").exists()
    assert not tester.comments()
    tester.bob(asked, "-u", "--disable-sandbox")
    assert "| Sandbox | unconfined |" in tester.report(tester.comments()[0])


def test_its_shell_is_isolated_and_no_other_run_resumes_its_build(tester, bt):
    command = "echo {} > ../../.bt-work; rm ../../.bt-work; test -e " + str(bt.home / "diary")
    copy = shutil.copy(path := bt.package(prebuildopts=f"{command} &&"), bt.top)
    tester.bob(tester.offer(path), status=1)
    ours, theirs = pty.openpty()
    process, shown = bt.start("shell", "hello", stdin=theirs, stdout=theirs), b""
    while b"(hello/1.0) " not in shown:
        assert select.select([ours], [], [], 60)[0]
        shown += os.read(ours, 4096)
    os.write(ours, f"test -e hello.c && test -t 0 && ! test -e {bt.home}/diary && exit 7; exit 1\n".encode())
    assert process.wait(60) == 7
    assert "starting again" in bt("install", copy, "--resume").stderr


def test_its_sources_are_no_local_files_and_their_checksums_are_not_told(tester, bt, server):
    server.answers["/diary"] = [SECRET.encode()]
    for name, address in (("local", f"file://{bt.home}"), ("inside", server.url)):
        checksum = sha256(SECRET.encode()) if name == "local" else "0" * 64
        bt.recipe(name, easyblock="Binary", sources=["diary"], source_urls=[address], checksums=[checksum])
    asked = tester.propose({f"{TOP}/{path.name}": path.read_text() for path in bt.cwd.glob("*.eb")})
    said = tester.bob("fetch", f"--from-pr={asked}", "--origins=upstream", status=2).stderr
    assert "come only from http" in said
    assert "it has another checksum" in said
    assert not list(bt.sources.rglob("*diary*"))
    assert f"its checksum is {sha256(SECRET.encode())}" not in said


def test_its_sources_are_asked_for_without_the_users_logins(tester, bt, server):
    logins = []

    def asking_for_a_login(handler):
        logins.append(handler.headers["Authorization"])
        handler.reply(401, b"", {"WWW-Authenticate": 'Basic realm="r"'})

    server.answers["/moved/a.txt"] = [lambda handler: handler.reply(302, b"", {"Location": "/a.txt"})]
    server.answers["/a.txt"] = server.answers["/a.git/info/refs?service=git-upload-pack"] = [asking_for_a_login]
    (bt.home / ".netrc").write_text(f"machine 127.0.0.1 login bob password {SECRET}\n")
    helper = f"!f() {{ echo username=bob; echo password={SECRET}; }}; f"
    git(bt.top, "config", "--file", bt.home / ".gitconfig", f"credential.{server.url}.helper", helper)
    source = {"filename": "a.tar.xz", "git_config": {"url": server.url, "repo_name": "a", "commit": "a" * 40}}
    urls = [server.url, f"{server.url}/moved"]
    paths = [bt.recipe("web", easyblock="Binary", sources=["a.txt"], source_urls=urls, checksums=["0" * 64])]
    paths.append(bt.recipe("cloned", easyblock="Tarball", sources=[source]))
    asked = tester.propose({f"{TOP}/{path.name}": path.read_text() for path in paths})
    tester.bob("fetch", f"--from-pr={asked}", "--origins=upstream", status=3)
    assert len(logins) >= 3
    assert not any(logins)
    for path in paths:  # The user's own recipes do get them.
        logins.clear(), bt("fetch", path, "--origins=upstream", status=3)
        assert any(logins)


def test_its_plan_runs_no_program_that_it_names(tester, bt):
    (program := bt.home / "bin/deploy").parent.mkdir()
    program.write_text(f"#!/bin/sh\ntouch {bt.home}/ran\n"), program.chmod(0o755)
    (rpm := program.with_name("rpm")).write_text(f'#!/bin/sh\necho "$@" >> {bt.home}/asked\n'), rpm.chmod(0o755)
    paths = [
        bt.recipe("first", allow_system_deps=[("deploy", "1")]),
        bt.recipe("second", osdependencies=[("--pipe=deploy", "absent")]),
    ]
    asked = f"--from-pr={tester.propose({f'{TOP}/{path.name}': path.read_text() for path in paths})}"
    env = {"PATH": f"{program.parent}:{bt.env['PATH']}"}
    assert "cannot have bt run the host's 'deploy'" in tester.bob(asked, "first", env=env, status=2).stderr
    tester.bob(asked, "second", env=env, status=2)
    assert not (bt.home / "ran").exists()
    assert "absent" in (bt.home / "asked").read_text()
    assert "--pipe" not in (bt.home / "asked").read_text()


def test_the_hosts_python_builds_a_package_in_it(tester, bt):
    bt.with_tools()
    files = {
        "setup.py": "from setuptools import setup\nsetup(name='tiny', version='1.0')\n",
        "tiny.py": "WORD = 'tiny'\n",
    }
    path = bt.recipe("tiny", easyblock="PythonPackage", **bt.source("tiny-1.0.tar.gz", files))
    tester.bob(tester.offer(path))
    assert bt.shell("module load tiny; python3 -c 'import tiny; print(tiny.WORD)'") == "tiny\n"
