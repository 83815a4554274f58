"""bt, EasyBuild and no tool at all, set up to do the same work."""

import ast
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from support.easybuild import EASYBUILD
from support.sandbox import BT, OFFLINE, PROGRAMS, ROOT

UCX = "UCX-1.18.1.eb"
LIBRARIES = {
    "gdbm-1.23.tar.gz": "74b1081d21fff13ae4bd7c16e5d6e504a4c26f7cde1dca0d963a484174bbcacd",
    "libevent-2.1.12.tar.gz": "92e6de1be9ec176428fd2367677e61ceffc2ee1cb119035037a27d346b0403bb",
    "libffi-3.4.4.tar.gz": "d66c56ad259a82cf2a9dfc408b32bf5da52371500b84745f7fb8b645712df676",
    "libogg-1.3.5.tar.xz": "c4d91be36fc8e54deae7575241e03f4211eb102afb3fc0775fbbc1b740016705",
    "lzo-2.10.tar.gz": "c0f892943208266f9b6543b3ae308fab6284c5c90e627931446fb49b4221a072",
    "ncurses-6.4.tar.gz": "6931283d9ac87c5073f30b6290c4c75f21632bb4fc3603ac8100812bed248159",
    "pcre2-10.42.tar.gz": "c33b418e3b936ee3153de2c61cc638e7e4fe3156022a5c77d0711bcbb9d64f1f",
    "readline-8.2.tar.gz": "3feb7171f16a84ee82ca18a36d7b9be109a52c04f492a053331d7d1095007c35",
}
_HOOKS = """
def start_hook():
    from easybuild.easyblocks.generic import configuremake
    configuremake.obtain_config_guess = lambda *a, **k: '/usr/share/misc/config.guess'
"""
_BARE = """{target}: {needs}
\tmkdir $@.d && tar -xf {source} -C $@.d --strip-components=1
\tcd $@.d && {preconfigopts} ./configure --prefix=$(CURDIR)/installed {compilers} {configopts}
\t+cd $@.d && {prebuildopts} make {buildopts}
\tcd $@.d && MAKEFLAGS= make install
"""


class Bench:
    def __init__(self, top):
        self.top, self.recipes = top, top / "recipes"
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHONDONT", "BT_"))}
        self.env |= {
            "PATH": f"{PROGRAMS}:/usr/bin:/bin:{PROGRAMS.parent}/cluster-bin",
            "EB_PYTHON": str(EASYBUILD / "bin/python"),
            "BT_ORIGINS": "apt,pip,conda",
            "XDG_CACHE_HOME": str(top / "cache"),
            "EASYBUILD_SOURCEPATH": str(top / "sources"),
        }
        (top / "hooks.py").write_text(_HOOKS)
        # EasyBuild runs Python with -O, for which a user cannot store bytecode beside the system's library.
        bytecode = ["env", f"PYTHONPYCACHEPREFIX={top / 'bytecode'}"]
        self.bare_eb = [*OFFLINE, *bytecode, str(EASYBUILD / "bin/eb")]
        self.eb = [*self.bare_eb, "--allow-use-as-root-and-accept-consequences", f"--prefix={top / 'eb'}"]
        self.building_eb = [*self.eb, f"--hooks={top / 'hooks.py'}", f"--robot={self.recipes}"]
        self.bt = [BT, f"--prefix={top / 'bt'}"]
        self.recipes.mkdir()
        for recipe in ROOT.glob("easyconfigs/*/*/*.eb"):
            text = recipe.read_text()
            # EasyBuild unpacks by name, and Debian's repack of UCX is compressed with xz.
            (self.recipes / recipe.name).write_text(text.replace("TAR_GZ", "TAR_XZ") if recipe.name == UCX else text)
        self.run([*bytecode, self.env["EB_PYTHON"], "-O", "-m", "compileall", "-q", EASYBUILD / "lib"], statuses=(0, 1))
        self.run([*self.eb, "-Dr", "zlib-1.3.1.eb"])

    def recipe(self, name, version, **parameters):
        given = {"easyblock": "ConfigureMake", "name": name, "version": version, "homepage": "", "description": name}
        given |= {"sanity_check_paths": {"files": [], "dirs": ["lib"]}, **parameters}
        lines = ["toolchain = SYSTEM", *(f"{key} = {value!r}" for key, value in given.items()), ""]
        (self.recipes / f"{name}-{version}.eb").write_text("\n".join(lines))
        return f"{name}-{version}.eb"

    def libraries(self):
        return [
            self.recipe(*source.partition(".tar")[0].split("-"), sources=[source], checksums=[checksum])
            for source, checksum in LIBRARIES.items()
        ]

    def run(self, command, cwd=None, statuses=(0,)):
        done = subprocess.run(command, cwd=cwd or self.recipes, env=self.env, capture_output=True, text=True)
        if done.returncode not in statuses:
            sys.exit(f"{shlex.join(map(str, command))[:500]} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        return done.stdout

    def seconds(self, command, **options):
        start = time.perf_counter()
        self.run(command, **options)
        return time.perf_counter() - start

    def megabytes(self, command):
        """The peak of the largest process."""
        quiet = subprocess.DEVNULL
        process = subprocess.Popen(command, cwd=self.recipes, env=self.env, stdout=quiet, stderr=quiet)
        _, status, usage = os.wait4(process.pid, 0)
        assert status == 0, command
        return usage.ru_maxrss / 1000

    def in_turns(self, commands, times, before=lambda: None, **options):
        """The times of each command. They take turns, since the machine's speed drifts."""
        rounds = []
        for _ in range(times):
            before()
            rounds.append([self.seconds(command, **options) for command in commands])
        return list(zip(*rounds, strict=True))

    def fetch(self, *recipes):
        """Put the sources where both tools find them, so that no row times a download."""
        paths = []
        for entry in json.loads(self.run([*self.bt, "fetch", "--json", *recipes]))["entries"]:
            for source in entry["outcome"]["sources"]:
                paths.append(self.top / "sources" / source["filename"])
                if not paths[-1].exists():
                    os.link(next(self.top.glob(f"sources/by-checksum/*/{source['sha256']}")), paths[-1])
        return paths

    def remove(self, *names):
        for name in names:
            shutil.rmtree(self.top / name, ignore_errors=True)

    def without_a_tool(self, recipes, compilers=""):
        """One make, with a job for each core, that unpacks, configures, builds and installs them into one prefix."""
        packages = json.loads(self.run([*self.bt, "plan", "--json", *recipes]))["packages"]
        rules = [f"all: {' '.join(each['module'].replace('/', '-') for each in packages)}"]
        for package in packages:
            shown = ast.parse(self.run([*self.bt, "show", package["path"]])).body
            values = {each.targets[0].id: ast.literal_eval(each.value) for each in shown}
            steps = ("preconfigopts", "configopts", "prebuildopts", "buildopts")
            rules.append(
                _BARE.format(
                    target=package["module"].replace("/", "-"),
                    needs=" ".join(package["dependencies"] + package["builddependencies"]).replace("/", "-"),
                    source=self.top / "sources" / values["sources"][0],
                    compilers=compilers,
                    **{name: values.get(name, "").replace("$", "$$") for name in steps},
                )
            )
        (self.top / "Makefile").write_text("\n".join(rules))
        bare = self.top / "bare"
        variables = ["LC_ALL=C", f"PATH={bare}/installed/bin:{self.env['PATH']}", f"CCACHE_DIR={self.top}/ccache"]
        script = f"rm -rf {bare} && mkdir {bare} && make -C {bare} -f ../Makefile -j{len(os.sched_getaffinity(0))}"
        return ["env", *variables, "CCACHE_SLOPPINESS=include_file_ctime,include_file_mtime", "sh", "-c", script]
