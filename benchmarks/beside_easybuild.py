"""Time bt beside EasyBuild on the same recipes, in one run, and print a Markdown table.

Usage: python benchmarks/beside_easybuild.py EASYBUILD_VENV [ROW...]
It needs Debian's lmod, iproute2 and autotools-dev. EasyBuild runs without a network, since it tries outside hosts.
"""

import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BT = str(Path(sys.executable).with_name("bt"))
SHIPPED = Path(__file__).parents[1] / "easyconfigs"
CHAIN = ["numactl-2.0.19.eb"]
UCX = ["UCX-1.18.1.eb"]
OFFLINE = ["unshare", "-rn" if os.getuid() else "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
"""Loopback stays, since UCX's check needs it."""
HOOKS = """
def start_hook():
    from easybuild.easyblocks.generic import configuremake
    configuremake.obtain_config_guess = lambda *a, **k: '/usr/share/misc/config.guess'
"""


class Bench:
    def __init__(self, top, easybuild):
        self.top, self.recipes = top, top / "recipes"
        self.corpus = easybuild / "easybuild" / "easyconfigs"
        self.env = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
        self.env |= {
            "PATH": "/usr/share/lmod/lmod/libexec:/usr/bin:/bin:/usr/sbin",
            "EB_PYTHON": str(easybuild / "bin" / "python"),
            "BT_ORIGINS": "apt",
            "XDG_CACHE_HOME": str(top / "cache"),
            "EASYBUILD_SOURCEPATH": str(top / "sources"),
        }
        (top / "hooks.py").write_text(HOOKS)
        self.bare_eb = [*OFFLINE, str(easybuild / "bin" / "eb")]
        self.eb = [*self.bare_eb, f"--hooks={top / 'hooks.py'}"]
        self.eb += ["--allow-use-as-root-and-accept-consequences", f"--prefix={top / 'eb'}"]
        self.bt = [BT, f"--prefix={top / 'bt'}"]
        self.recipes.mkdir()
        for recipe in SHIPPED.glob("*/*/*.eb"):
            text = recipe.read_text()
            # EasyBuild unpacks by name, and Debian's repack of UCX is compressed with xz.
            (self.recipes / recipe.name).write_text(text.replace("TAR_GZ", "TAR_XZ") if recipe.name in UCX else text)

    def run(self, command, cwd=None, statuses=(0,)):
        done = subprocess.run(command, cwd=cwd or self.recipes, env=self.env, capture_output=True, text=True)
        if done.returncode not in statuses:
            sys.exit(f"{shlex.join(command)} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        return done.stdout

    def seconds(self, command, times=1, before=lambda: None, **options):
        samples = []
        for _ in range(times):
            before()
            start = time.perf_counter()
            self.run(command, **options)
            samples.append(time.perf_counter() - start)
        return statistics.median(samples)

    def fetch(self, recipes):
        """Put the sources where both tools find them, so that no row times a download."""
        for entry in json.loads(self.run([*self.bt, "fetch", "--json", *recipes]))["entries"]:
            for source in entry["outcome"]["sources"]:
                fetched = next(self.top.glob(f"sources/by-checksum/*/{source['sha256']}"))
                shutil.copy(fetched, self.top / "sources" / source["filename"])

    def forget_installs(self):
        for tool in ("eb", "bt"):
            shutil.rmtree(self.top / tool, ignore_errors=True)

    def cold_build(self, recipes):
        self.fetch(recipes)
        self.forget_installs()
        theirs = self.seconds([*self.eb, *recipes, f"--robot={self.recipes}"])
        return theirs, self.seconds([*self.bt, "install", *recipes])


def version(bench):
    yield "`--version`", bench.seconds([*bench.bare_eb, "--version"], 11), bench.seconds([BT, "--version"], 11)
    yield "`--help`", bench.seconds([*bench.bare_eb, "--help"], 11), bench.seconds([BT, "--help"], 11)


def chain(bench):
    yield "Cold build, M4 to numactl", *bench.cold_build(CHAIN)
    again = [*CHAIN, f"--robot={bench.recipes}"]
    yield "Install with nothing to do", bench.seconds([*bench.eb, *again], 11), bench.seconds([*bench.bt, *again], 11)


def ucx(bench):
    yield "Cold build, UCX", *bench.cold_build(UCX)
    recipe = json.loads(bench.run([*bench.bt, "show", "--json", *UCX]))
    script = (
        f"mkdir bare && cd bare && tar xf sources && cd * && cp -a debian.upstream debian && ./configure "
        f"--prefix=$PWD/installed {recipe['configopts']} && make -j{len(os.sched_getaffinity(0))} && make install"
    ).replace("xf sources", f"xf {bench.top / 'sources' / recipe['sources'][0]}")
    bare, ours = [], []
    for _ in range(3):  # In turns, since the machine's speed drifts by more than the difference.
        shutil.rmtree(bench.top / "bare", ignore_errors=True)
        bare.append(bench.seconds(["env", "LC_ALL=C", "bash", "-c", script], cwd=bench.top))
        ours.append(bench.seconds([*bench.bt, "install", *UCX], before=bench.forget_installs))
    yield (
        "Cold build, UCX, beside no tool at all",
        statistics.median(bare),
        statistics.median(ours),
    )


ROWS = {row.__name__: row for row in (version, chain, ucx)}


def main():
    easybuild, *chosen = sys.argv[1:]
    print("| Work | EasyBuild | bt | Ratio |\n|---|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as top:
        bench = Bench(Path(top), Path(easybuild).resolve())
        for name in chosen or ROWS:
            for work, theirs, ours in ROWS[name](bench):
                print(f"| {work} | {theirs:.3g} s | {ours:.3g} s | {theirs / ours:.3g}x |", flush=True)


if __name__ == "__main__":
    main()
