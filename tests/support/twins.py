"""Public recipes built by EasyBuild and by bt, each in a tree of its own that is mounted at the same place under /opt.

All is kept in one folder, so that a run can stop and go on. EasyBuild builds each recipe once, and bt again when its
code has changed.
"""

import contextlib
import fcntl
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from support.base_tree import CCACHE, HOST, LOADED_BY_OTHERS, STAND_INS, TREE
from support.differences import Difference
from support.easybuild import CORPUS, EASYBUILD
from support.installs import differences
from support.sandbox import BT, OFFLINE, PROGRAMS, ROOT, Sandbox, sha256

TOOLS = ("easybuild", "bt")
LONG_TESTS = {"FFTW", "GEOS", "libxsmm", "Highway", "gperftools", "libunwind", "libevent", "CppUnit", "re2c", "nsync"}
"""Both tools leave out the test step of these."""
_SOURCES = Path("/opt/sources")
_PRIVATE = ["unshare", "--mount", *(["--map-current-user", "--keep-caps"] if os.getuid() else [])]
_MOUNTS = f"""set -e
mount -t overlay -o "lowerdir=$1/debs/usr:/usr" overlay /usr
mount -t overlay -o "lowerdir=$1/opt:/opt" overlay /opt
for folder in {HOST} {CCACHE} {_SOURCES}; do mount --bind "$1$folder" $folder; done
mount --bind "$1/$2" {TREE}
mkdir -p {TREE}/build && mount -t tmpfs tmpfs {TREE}/build
shift 2
exec "$@"
"""
_ALTERNATIVES = {"automake": "automake-*", "aclocal": "aclocal-*"}
"""Programs that a Debian package only makes when it is installed."""
_HOOKS = {
    # EasyBuild would download a config.guess.
    "easybuild": """
def start_hook():
    from easybuild.easyblocks.generic import configuremake
    configuremake.obtain_config_guess = lambda *a, **k: '/usr/share/misc/config.guess'
""",
    "bt": """
def on_parse(values):
    values["skipsteps"] = [*values.get("skipsteps", ()), "test"]
""",
}


class Twins:
    def __init__(self, top, recipes):
        """`recipes` are the file names of public ones, or paths."""
        self.top = top
        self.stamps = {"easybuild": "", "bt": f".{_digest_of_bt()}"}
        self._bt = Sandbox(top / "user")
        self._bt.reach_registries()
        self._bt.env |= {"BT_ROBOT_PATHS": str(CORPUS), "BT_SOURCEPATH": str(self._outside(_SOURCES))}
        planned = self._bt.json("plan", *recipes, status=None)["packages"]
        self._packages = {package["module"]: package for package in planned}
        self._modules = {package["file"]: package["module"] for package in planned}
        self._closure = self._needed([self._modules[Path(recipe).name] for recipe in recipes])
        for folder in (*map(self._outside, (HOST, TREE, CCACHE, _SOURCES)), *(top / each for each in ("base", *TOOLS))):
            folder.mkdir(parents=True, exist_ok=True)
        for tool, text in _HOOKS.items():
            (top / f"{tool}-hooks.py").write_text(text)

    def prepare(self):
        """Do all that needs a network: the package registries, and never a recipe's own addresses."""
        with _locked(self.top / "base"):
            self._fetch()
            self._make_base_tree()

    def install(self, tool, recipe):
        """What the tool made of the recipe, or None if it failed. Its dependencies are built first."""
        module, record = self._modules[recipe], self.top / "results" / tool / f"{recipe}{self.stamps[tool]}.json"
        record.parent.mkdir(parents=True, exist_ok=True)
        with _locked(record):
            if not record.exists():
                needs = [self._packages[each]["file"] for each in self._needs(module) if not _is_stand_in(each)]
                built = all(self.install(tool, each) for each in needs) and self._build(tool, module)
                record.write_text(self._observe(tool, module) if built else "null")
            return json.loads(record.read_text())

    def differences(self, recipe):
        """Where EasyBuild fails, there is nothing to compare with."""
        if not (theirs := self.install("easybuild", recipe)):
            return []
        if not (ours := self.install("bt", recipe)):
            return [Difference(recipe, f"only EasyBuild builds it; see {self.log('bt', recipe)}")]
        return [Difference(recipe, text) for text in differences(theirs, ours)]

    def log(self, tool, recipe):
        return self.top / "results" / tool / f"{recipe}.log"

    def _fetch(self):
        """EasyBuild finds a file by its name, so one that several recipes share is linked into each one's folder."""
        wanted = [self._packages[module]["path"] for module in self._closure if not _is_stand_in(module)]
        options = "--origins=apt,pip", f"--filter-deps={','.join(STAND_INS)}", "--keep-going"
        store = self._outside(_SOURCES)
        for outcome in (entry["outcome"] for entry in self._bt.json("fetch", *options, *wanted)["entries"]):
            name = outcome["module"].partition("/")[0]
            (folder := store / name[0].lower() / name).mkdir(parents=True, exist_ok=True)
            for source in outcome["sources"]:
                for path in store.glob(f"by-checksum/*/{source['sha256']}"):
                    with contextlib.suppress(FileExistsError):
                        (folder / source["filename"]).hardlink_to(path)

    def _make_base_tree(self):
        missing = [
            module
            for module in self._closure
            if _is_stand_in(module) and not all(self._module_file(tool, module).exists() for tool in TOOLS)
        ]
        if not missing and (self.top / "debs").exists():
            return
        debs = {deb for module in missing for deb in STAND_INS[module.partition("/")[0]].debs.split()}
        subprocess.run([ROOT / "tools/unpack-debs", "--all", self.top / "debs", "autotools-dev", *debs], check=True)
        for name, pattern in _ALTERNATIVES.items():
            for path in self.top.glob(f"debs/usr/bin/{pattern}"):
                shutil.copy(path, path.with_name(name))
        wanted = [
            (module, self._packages[module]["path"], self._needs(module))
            for module in missing
            if not self._module_file("base", module).exists()
        ]
        making = self._mounted("base", sys.executable, "-m", "support.base_tree", json.dumps(wanted))
        subprocess.run(making, cwd=ROOT / "tests", check=True)
        for tool in TOOLS:
            subprocess.run(["cp", "-alfT", self.top / "base", self.top / tool], check=True)

    def _build(self, tool, module):
        package = self._packages[module]
        shutil.rmtree(self.top / tool / "software" / module, ignore_errors=True)
        self._module_file(tool, module).unlink(missing_ok=True)
        options = [f"--prefix={TREE}", f"--sourcepath={_SOURCES}", "--parallel=2", "--ignore-osdeps"]
        hooks, has_long_tests = f"--hooks={self.top / tool}-hooks.py", module.partition("/")[0] in LONG_TESTS
        if tool == "bt":
            command = [BT, "install", "--origins=none", f"--sandbox-allow={CCACHE}"]
            command += [hooks] if has_long_tests else []
        else:
            command = [EASYBUILD / "bin/eb", "--allow-use-as-root-and-accept-consequences", "--ignore-locks", hooks]
            command += [f"--tmp-logdir={TREE}/logs", *(["--skip-test-step"] if has_long_tests else [])]
        (home := self.top / tool / "home").mkdir(exist_ok=True)
        env = {"PATH": f"/usr/bin:/bin:{PROGRAMS}", "HOME": f"{TREE}/home", "LC_ALL": "C.UTF-8"}
        env |= {"EB_PYTHON": str(EASYBUILD / "bin/python"), "XDG_CONFIG_DIRS": env["HOME"], "TMPDIR": f"{TREE}/build"}
        with self.log(tool, package["file"]).open("w") as log:
            command = [*OFFLINE, *self._mounted(tool, *command, *options, package["path"])]
            done = subprocess.run(command, env=env, cwd=home, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        return done.returncode == 0

    def _observe(self, tool, module):
        command = self._mounted(tool, sys.executable, "-m", "support.installs", TREE, module)
        return subprocess.run(command, cwd=ROOT / "tests", stdout=subprocess.PIPE, text=True, check=True).stdout

    def _mounted(self, tree, *command):
        return [*_PRIVATE, "sh", "-c", _MOUNTS, "sh", self.top, tree, *command]

    def _outside(self, path):
        return self.top / path.relative_to("/")

    def _module_file(self, tree, module):
        return self.top / tree / f"modules/all/{module}.lua"

    def _needs(self, module):
        package = self._packages[module]
        if _is_stand_in(module):
            return [each for each in package["dependencies"] if each.partition("/")[0] in LOADED_BY_OTHERS]
        return package["dependencies"] + package["builddependencies"]

    def _needed(self, modules):
        """The modules and all that they need, dependencies first."""
        below = (each for module in modules for each in (*self._needed(self._needs(module)), module))
        return list(dict.fromkeys(below))


def _digest_of_bt():
    paths = (path for folder in ("buildtool", "easyblocks") for path in sorted((ROOT / folder).rglob("*")))
    return sha256(b"".join(path.read_bytes() for path in paths if path.is_file() and path.suffix != ".pyc"))[:12]


def _is_stand_in(module):
    return module.partition("/")[0] in STAND_INS


@contextlib.contextmanager
def _locked(path):
    """Several processes may share the folder, as pytest's do with `-n`."""
    with open(f"{path}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
