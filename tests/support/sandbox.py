"""A user's world in a temporary directory: a home, a prefix, a folder of recipes, and the real `bt` command."""

import gzip
import hashlib
import io
import json
import os
import subprocess
import sys
import tarfile
import textwrap
import time
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROGRAMS = ROOT / ".venv" / "programs" / "bin"
BT = Path(sys.executable).with_name("bt")
_OWN_NETWORK = ["unshare", "--net", "--map-current-user", "--keep-caps"] if os.getuid() else ["unshare", "--net"]
OFFLINE = [*_OWN_NETWORK, "sh", "-c", '/sbin/ip link set lo up && exec "$@"', "sh"]
"""Runs a command with loopback and no other network. It needs iproute2."""
WITHOUT_ROOT = [] if os.getuid() else ["unshare", "--map-user=1000", "--map-group=1000"]
"""Runs a command as an ordinary user, also where the tests run as root."""

HELLO = {
    "configure": '#!/bin/sh\nfor a; do case $a in --prefix=*) echo "PREFIX=${a#*=}" > config.mk;; esac; done\n',
    "Makefile": "include config.mk\nhello: hello.c\n\t$(CC) $(CFLAGS) hello.c -o hello $(LIBS)\n"
    "install:\n\tmkdir -p $(PREFIX)/bin\n\tcp hello $(PREFIX)/bin\n",
    "hello.c": '#include <stdio.h>\nint main(void) {\n    puts("hello");\n    return 0;\n}\n',
}


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def tarball(files, top="src", compression="gz"):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode=f"w:{compression.replace('gz', '')}") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(f"{top}/{name}" if top else name)
            member.size, member.mode = len(text.encode()), 0o755 if text.startswith("#!") else 0o644
            archive.addfile(member, io.BytesIO(text.encode()))
    return gzip.compress(buffer.getvalue(), mtime=0) if compression == "gz" else buffer.getvalue()


def write_files(top, files):
    for name, text in files.items():
        (top / name).parent.mkdir(parents=True, exist_ok=True)
        (top / name).write_text(text)


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


class Sandbox:
    def __init__(self, top):
        self.top = top
        self.prefix, self.cwd, self.home = top / "prefix", top / "my recipes", top / "home"
        self.sources = self.prefix / "sources"
        for folder in (self.cwd, self.home, self.sources):
            folder.mkdir(parents=True, exist_ok=True)
        self.env = {
            "PATH": "/usr/local/bin:/usr/bin:/bin",
            "HOME": str(self.home),
            "LC_ALL": "C.UTF-8",
            "XDG_CONFIG_DIRS": str(top / "etc"),
            "BT_PREFIX": str(self.prefix),
            "BT_ORIGINS": "none",
            "BT_PARALLEL": "2",
            "BT_SANDBOX_ALLOW": str(top),  # Tests watch a build through the marks that it leaves there.
        }
        self.through = []
        """The command prefix that every run gets."""
        self._started = []

    def start(self, *arguments, env=(), through=(), **options):
        environ = {name: value for name, value in {**self.env, **dict(env)}.items() if value is not None}
        options = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "cwd": self.cwd,
            **options,
        }
        self._started.append(
            subprocess.Popen([*self.through, *through, BT, *map(str, arguments)], env=environ, text=True, **options)
        )
        return self._started[-1]

    def __call__(self, *arguments, status=0, **options):
        process = self.start(*arguments, **options)
        out, err = process.communicate(timeout=4 * 3600)
        assert status in (process.returncode, None), (
            f"exit status {process.returncode}\n{(out or '')[-3000:]}\n{err[-6000:]}"
        )
        assert "Traceback (most" not in err
        return subprocess.CompletedProcess(arguments, process.returncode, out, err)

    def json(self, *arguments, **options):
        return json.loads(self(*arguments, "--json", **options).stdout)

    def results(self, *arguments, **options):
        entries = self.json(*arguments, **options)["entries"]
        return {entry["outcome"]["module"]: entry["outcome"]["result"] for entry in entries}

    def recipe(self, name="demo", version="1.0", text="", folder=None, **parameters):
        """A recipe with nothing to compile, unless the parameters say otherwise."""
        given = {"easyblock": "Bundle", "name": name, "version": version, "homepage": "home", "description": "A test."}
        lines = [f"{key} = {value!r}" for key, value in {**given, **parameters}.items() if value is not None]
        path = (folder or self.cwd) / f"{name}-{version}{parameters.get('versionsuffix', '')}.eb"
        if toolchain := parameters.get("toolchain"):
            path = path.with_name(
                f"{name}-{version}-{toolchain['name']}-{toolchain['version']}{parameters.get('versionsuffix', '')}.eb"
            )
        else:
            lines.append("toolchain = SYSTEM")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n".join([*lines, textwrap.dedent(text)]))
        return path

    def package(self, name="hello", version="1.0", files=(), **parameters):
        """A small C program, with its source in the source path."""
        data = tarball({**HELLO, **dict(files)})
        (self.sources / f"{name}-{version}.tar.gz").write_bytes(data)
        given = {
            "easyblock": "ConfigureMake",
            "sources": [f"{name}-{version}.tar.gz"],
            "checksums": [sha256(data)],
            "sanity_check_paths": {"files": ["bin/hello"], "dirs": []},
        }
        return self.recipe(name, version, **{**given, **parameters})

    def source(self, filename, files, top="src"):
        """The parameters that name an archive of these files, which is put in the source path."""
        (self.sources / filename).write_bytes(data := tarball(files, top))
        return {"sources": [filename], "checksums": [sha256(data)]}

    def reach_registries(self):
        """Give `bt` this machine's settings for its package registries."""
        wanted = ("PIP_", "CONDA", "MAMBA", "SSL_CERT", "REQUESTS_CA", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")
        self.env |= {name: value for name, value in os.environ.items() if name.upper().startswith(wanted)}
        self.env["XDG_CONFIG_DIRS"] += ":/etc/xdg"
        for name in (".condarc", ".config/pip/pip.conf", ".pip/pip.conf"):
            if (Path.home() / name).is_file() and not (self.home / name).exists():
                (self.home / name).parent.mkdir(parents=True, exist_ok=True)
                (self.home / name).symlink_to(Path.home() / name)

    def with_tools(self):
        """Put Python, Meson, Ninja, Go, Rust and R on PATH."""
        self.env["PATH"] = f"{PROGRAMS.parent / 'tools-bin'}:{self.env['PATH']}"

    def software(self, module):
        return self.prefix / "software" / module

    def shell(self, script, tool="lmod", through=()):
        """Run bash with a real `module` command, and `bt`."""
        functions = f'module() {{ eval "$({PROGRAMS / tool} bash "$@")"; }}; bt() {{ {BT} "$@"; }}'
        env = {
            **{name: value for name, value in self.env.items() if value is not None},
            "MODULEPATH": str(self.prefix / "modules" / "all"),
            "LMOD_IGNORE_CACHE": "1",
            "LMOD_PAGER": "none",
        }
        command = [*through, "bash", "-c", f"{functions}\n{script}"]
        done = subprocess.run(command, env=env, cwd=self.cwd, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.decode()

    def close(self):
        for process in self._started:
            if process.poll() is None:
                process.kill()
            process.wait()


def gate(path):
    """A command that says it has been reached, then waits to be let through."""
    return f"echo $$ > {path}.draft && mv {path}.draft {path}.reached; until test -e {path}.open; do sleep 0.02; done"


def reached(path):
    return int(wait_for(lambda: os.path.exists(f"{path}.reached") and Path(f"{path}.reached").read_text()))


def let_through(path):
    Path(f"{path}.open").touch()


def as_user(number, group=None, umask="022"):
    """The command prefix with which root runs a command as that user, who need not be in /etc/passwd."""
    groups = ["--groups", str(group)] if group else ["--clear-groups"]
    become = ["setpriv", "--reuid", str(number), "--regid", str(number), *groups]
    return [*become, "sh", "-c", f'umask {umask}; exec "$@"', "sh"]
