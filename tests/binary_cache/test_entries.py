import subprocess

import pytest
from support.nvml import pretend_gpus
from support.slurm import BIN

from buildtool.base.files import remove_tree

GCCCORE = {"name": "GCCcore", "version": "12.3.0"}


@pytest.fixture
def cache(bt):
    bt.env |= {"BT_BINARY_CACHE": str(bt.top / "cache"), "PATH": f"{BIN}:{bt.env['PATH']}"}
    return bt.top / "cache"


def forget(bt):
    remove_tree(bt.prefix / "software"), remove_tree(bt.prefix / "modules")


def test_a_restore_needs_no_source_and_is_not_counted_as_built(bt, cache):
    bt.recipe("lib")
    path = bt.package(dependencies=[("lib", "1.0")])
    bt("install", path)
    bt.software("hello/1.0/private").touch(), bt.software("hello/1.0/bin/hello ").touch()
    assert bt.json("cache", "push", "hello")["packages"] == {"hello/1.0": "pushed", "lib/1.0": "pushed"}
    assert [each["module"] for each in bt.json("cache", "list")["entries"]] == ["hello/1.0", "lib/1.0"]
    forget(bt)
    bt("install", path, "--dump-test-report=r.md")
    assert "Build succeeded for 1 out of 1" in (bt.cwd / "r.md").read_text()
    assert "from the binary cache, not counted" in (bt.cwd / "r.md").read_text()
    forget(bt), (bt.sources / "hello-1.0.tar.gz").unlink()
    assert bt.results("install", path) == {"lib/1.0": "restored", "hello/1.0": "restored"}
    assert bt.shell("module load hello; hello") == "hello\n"
    assert bt("verify", "hello").stdout == "hello/1.0: intact\n"
    assert bt.results("install", path) == {"hello/1.0": "present"}


@pytest.mark.parametrize(
    "change",
    [
        lambda bt: bt.recipe("lib", modextravars={"A": "1"}),
        lambda bt: bt.env.update(BT_OPTARCH="GENERIC"),
        lambda bt: bt.env.update(BT_INSTALLPATH=str(bt.top / "elsewhere")),
        lambda bt: pretend_gpus(bt, ("NVIDIA A100", "8.0")),
        lambda bt: (bt.top / "bin/gcc").write_text(
            '#!/bin/sh\n[ "$1" = -dumpfullversion ] && echo 9.9 || exec /usr/bin/gcc "$@"'
        ),
    ],
    ids=["dependency", "cpu", "prefix", "gpu", "compiler"],
)
def test_the_key_covers_what_decides_where_a_binary_runs(bt, cache, change):
    (
        (bt.top / "bin").mkdir(),
        (bt.top / "bin/gcc").write_text('#!/bin/sh\nexec /usr/bin/gcc "$@"'),
        (bt.top / "bin/gcc").chmod(0o755),
    )
    bt.env |= {"BT_USE_HOST": "GCCcore", "PATH": f"{bt.top}/bin:{bt.env['PATH']}"}
    pretend_gpus(bt, ("NVIDIA H100", "9.0"))
    bt.recipe("lib")
    path = bt.package(
        toolchain=GCCCORE, dependencies=[("lib", "1.0", "", True)], modextravars={"FOR": "%(cuda_cc_cmake)s"}
    )
    bt("install", path), bt("cache", "push"), forget(bt)
    assert set(bt.results("install", path).values()) == {"restored"}
    forget(bt), change(bt)
    assert bt.results("install", path)["hello/1.0-GCCcore-12.3.0"] == "built"


@pytest.mark.parametrize(
    ("harm", "cause"), [("*.tar.gz", "archive is damaged"), ("*.json", "it is damaged"), ("", "exited with status 1")]
)
def test_an_entry_that_is_damaged_or_fails_its_check_is_named_and_the_package_is_built(bt, cache, harm, cause):
    path = bt.package(postinstallcmds=[f"touch {bt.top}/needed"], sanity_check_commands=[f"test -e {bt.top}/needed"])
    bt("install", path), bt("cache", "push"), forget(bt)
    if harm:
        next(cache.glob(f"hello/1.0/{harm}")).write_bytes(b"junk")
    else:
        (bt.top / "needed").unlink()
    done = bt("install", path)
    assert ("is not used" in done.stderr, cause in done.stderr, done.stdout.split()[0]) == (True, True, "built")
    assert bt.json("cache", "push")["packages"]["hello/1.0"] == "pushed"


def test_an_entry_from_a_url_needs_a_trusted_signature(bt, cache, server):
    for name in ("site", "stranger"):
        subprocess.run([BIN / "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", bt.top / name], check=True)

    def result(*more):
        server.answers = {f"/{path.relative_to(cache)}": [path.read_bytes()] for path in cache.glob("*/*/*")}
        forget(bt)
        done = bt("install", "hello", f"--binary-cache={server.url}", *more)
        return done.stdout.split()[0], done.stderr

    trusting = f"--cache-trusted-keys={bt.top}/site.pub"
    bt("install", bt.package()), bt("cache", "push")
    assert "it is not signed" in result(trusting)[1]
    bt("cache", "push", f"--cache-signing-key={bt.top}/site")
    assert result(trusting)[0] == "restored"
    assert "name the keys that you trust" in result()[1]
    assert "not signed by a trusted key" in result(f"--cache-trusted-keys={bt.top}/stranger.pub")[1]
    entry = next(cache.glob("*/*/*.json"))
    entry.write_text(entry.read_text().replace('"bt_version": "', '"bt_version": "x'))
    assert result(trusting)[0] == "built"
    assert not list(bt.prefix.glob("build/*"))


def test_ccache_is_hit_after_a_recipe_edit(bt, cache):
    files = {"Makefile": "include config.mk\nhello: hello.o\ninstall:\n\tinstall -D hello $(PREFIX)/bin/hello\n"}
    bt("install", bt.package(files=files), "--use-ccache")
    bt("install", bt.package(files=files, modextravars={"A": "1"}), "--use-ccache")
    statistics = subprocess.check_output([BIN / "ccache", "-d", bt.prefix / "ccache", "--print-stats"], text=True)
    assert "direct_cache_hit\t1\n" in statistics


def test_a_repaired_build_replaces_its_entry_and_what_stood_on_the_bad_one_is_not_restored(bt, cache):
    (host := bt.top / "host").write_text("bad")
    bt.recipe("lib", postinstallcmds=[f"cp {host} %(installdir)s/made-with"])
    bt.recipe(dependencies=[("lib", "1.0")], postinstallcmds=["cp $EBROOTLIB/made-with %(installdir)s"])
    bt("install", "demo"), bt("cache", "push")
    host.write_text("good")
    bt("install", "lib", "--rebuild")
    assert bt.json("cache", "push")["packages"] == {"demo/1.0": "present", "lib/1.0": "pushed"}
    assert len(list(cache.glob("lib/1.0/*.tar.gz"))) == 1
    forget(bt)
    assert bt.results("install", "demo") == {"lib/1.0": "restored", "demo/1.0": "built"}
    assert bt.software("demo/1.0/made-with").read_text() == "good"


@pytest.mark.parametrize("cleaned", [False, True])
def test_an_earlier_build_replaces_an_entry_that_was_rolled_back_and_any_other_by_force(bt, cache, cleaned):
    bt("install", bt.recipe()), bt("install", "demo", "--rebuild"), bt("cache", "push"), bt("rollback", "demo")
    if cleaned:
        bt("clean")
    assert bt.json("cache", "push")["packages"] == {"demo/1.0": "superseded" if cleaned else "pushed"}
    assert bt.json("cache", "push", "--force")["packages"] == {"demo/1.0": "pushed"}


def test_nothing_is_pushed_that_stands_on_an_altered_install(bt, cache):
    bt.package()
    bt("install", bt.recipe(dependencies=[("hello", "1.0")]))
    bt.software("hello/1.0/bin/hello").write_text("edited")
    assert "hello/1.0 is not as it was installed" in bt("cache", "push", "demo", status=2).stderr
    assert not cache.exists()


def test_an_ssh_keygen_from_before_signatures_is_named_as_too_old(bt, cache):
    (old := bt.top / "ssh-keygen").write_text("#!/bin/sh\necho 'unknown option -- Y' >&2\nexit 1\n")
    old.chmod(0o755)
    bt("install", bt.package())
    done = bt("cache", "push", f"--cache-signing-key={old}", env={"PATH": f"{bt.top}:{bt.env['PATH']}"}, status=2)
    assert "OpenSSH 8.1" in done.stderr
