"""Time bt beside EasyBuild, or beside no tool at all, in turns, and print a Markdown table.

Usage: python benchmarks/beside_easybuild.py [ROW...], after ./run-tests has set up its programs.
It needs iproute2 and autotools-dev. EasyBuild runs without a network, since it tries outside hosts.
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

ROOT = Path(__file__).parents[1]
BT = str(Path(sys.executable).with_name("bt"))
PROGRAMS = ROOT / ".venv" / "programs"
CORPUS = PROGRAMS / "easybuild" / "easybuild" / "easyconfigs"
CHAIN, UCX = "numactl-2.0.19.eb", "UCX-1.18.1.eb"
OFFLINE = ["unshare", "-rn" if os.getuid() else "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
"""Loopback stays, since UCX's check needs it."""
HOOKS = """
def start_hook():
    from easybuild.easyblocks.generic import configuremake
    configuremake.obtain_config_guess = lambda *a, **k: '/usr/share/misc/config.guess'
"""


class Bench:
    def __init__(self, top):
        self.top, self.recipes = top, top / "recipes"
        self.env = {name: value for name, value in os.environ.items() if not name.startswith(("PYTHONDONT", "BT_"))}
        self.env |= {
            "PATH": f"{PROGRAMS}/bin:/usr/bin:/bin:/usr/sbin:{PROGRAMS}/cluster-bin",
            "EB_PYTHON": str(PROGRAMS / "easybuild/bin/python"),
            "BT_ORIGINS": "apt,pip,conda",
            "XDG_CACHE_HOME": str(top / "cache"),
            "EASYBUILD_SOURCEPATH": str(top / "sources"),
        }
        (top / "hooks.py").write_text(HOOKS)
        self.bare_eb = [*OFFLINE, str(PROGRAMS / "easybuild/bin/eb")]
        self.eb = [*self.bare_eb, "--allow-use-as-root-and-accept-consequences", f"--prefix={top / 'eb'}"]
        self.building_eb = [*self.eb, f"--hooks={top / 'hooks.py'}", f"--robot={self.recipes}"]
        self.bt = [BT, f"--prefix={top / 'bt'}"]
        self.recipes.mkdir()
        for recipe in ROOT.glob("easyconfigs/*/*/*.eb"):
            text = recipe.read_text()
            # EasyBuild unpacks by name, and Debian's repack of UCX is compressed with xz.
            (self.recipes / recipe.name).write_text(text.replace("TAR_GZ", "TAR_XZ") if recipe.name == UCX else text)
        self.run([self.env["EB_PYTHON"], "-m", "compileall", "-q", str(PROGRAMS / "easybuild/lib")], statuses=(0, 1))

    def run(self, command, cwd=None, statuses=(0,)):
        done = subprocess.run(command, cwd=cwd or self.recipes, env=self.env, capture_output=True, text=True)
        if done.returncode not in statuses:
            sys.exit(f"{shlex.join(map(str, command))[:500]} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        return done.stdout

    def seconds(self, command, **options):
        start = time.perf_counter()
        self.run(command, **options)
        return time.perf_counter() - start

    def in_turns(self, theirs, ours, times, before=lambda: None, **options):
        """In turns, since the machine's speed drifts."""
        pairs = []
        for _ in range(times):
            before()
            pairs.append((self.seconds(theirs, **options), self.seconds(ours, **options)))
        return pairs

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

    def bare_ucx(self, compilers=""):
        recipe = json.loads(self.run([*self.bt, "show", "--json", UCX]))
        script = (
            f"rm -rf {self.top}/bare && mkdir {self.top}/bare && cd {self.top}/bare && "
            f"tar xf {self.top / 'sources' / recipe['sources'][0]} && cd * && cp -a debian.upstream debian && "
            f"./configure --prefix=$PWD/installed {compilers} {recipe['configopts']} && "
            f"make -j{len(os.sched_getaffinity(0))} && make install"
        )
        ccache = [f"CCACHE_DIR={self.top}/ccache", "CCACHE_SLOPPINESS=include_file_ctime,include_file_mtime"]
        return ["env", "LC_ALL=C", *ccache, "bash", "-c", script]


def questions(bench):
    for option in ("--version", "--help"):
        yield f"`{option}`", "EasyBuild", bench.in_turns([*bench.bare_eb, option], [BT, option], 11)
    bt = [*bench.bt, f"--robot-paths={CORPUS}"]
    yield "Search 11,896 recipes", "EasyBuild", bench.in_turns([*bench.eb, "-S", "ucx"], [*bt, "-S", "ucx"], 12)[1:]
    for recipe, count in (("foss-2023a.eb", 67), ("R-bundle-CRAN-2025.10-foss-2025a.eb", 201)):
        commands = [*bench.eb, "-Dr", recipe], [*bt, "plan", recipe]
        cold = bench.in_turns(*commands, 3, lambda: bench.remove("cache/buildtool/answers"), statuses=(0, 2))
        yield f"Plan {count} packages, no cache", "EasyBuild", cold
        yield f"Plan {count} packages", "EasyBuild", bench.in_turns(*commands, 5, statuses=(0, 2))


def corpus(bench):
    """To list what is installed, EasyBuild evaluates every recipe."""
    ours = [*bench.bt, "show", "--json", *(path.relative_to(CORPUS) for path in CORPUS.glob("*/*/*.eb"))]
    yield (
        "Evaluate 11,896 recipes",
        "EasyBuild",
        bench.in_turns([*bench.eb, "--list-installed-software"], ours, 1, cwd=CORPUS),
    )


def chain(bench):
    bench.fetch(CHAIN)
    commands = [*bench.building_eb, CHAIN], [*bench.bt, "install", CHAIN]
    yield "Cold build, M4 to numactl", "EasyBuild", bench.in_turns(*commands, 1, lambda: bench.remove("eb", "bt"))
    yield "Install with nothing to do", "EasyBuild", bench.in_turns(*commands, 12)[1:]


def ucx(bench):
    bench.fetch(UCX)
    install, cache = [*bench.bt, "install", UCX], f"--binary-cache={bench.top / 'binaries'}"
    bench.remove("eb")
    theirs = bench.seconds([*bench.building_eb, UCX])
    pairs = bench.in_turns(bench.bare_ucx(), install, 2, lambda: bench.remove("bt", "bare"))
    yield "Cold build, UCX", "EasyBuild", [(theirs, ours) for _, ours in pairs]
    yield "Cold build, UCX", "configure and make", pairs
    bench.run([*bench.bt, "cache", "push", cache])
    restores = bench.in_turns(["true"], [*install, cache], 5, lambda: bench.remove("bt"))
    yield "UCX from the binary cache", "EasyBuild's build", [(theirs, ours) for _, ours in restores]


def ccache(bench):
    bench.fetch(UCX)
    bench.remove("bt")
    commands = bench.bare_ucx("CC='ccache gcc' CXX='ccache g++'"), [*bench.bt, "install", "--use-ccache", UCX]

    def edit():
        with open(bench.recipes / UCX, "a") as recipe:
            recipe.write(f"modextravars = {{'EDITED': '{time.time()}'}}\n")

    yield "UCX after an edit, with ccache", "make with ccache", bench.in_turns(*commands, 3, edit)[1:]


def wheels(bench):
    """pip gets the same files, and the same Python."""
    for name, kinds in (("Ray", ".whl"), ("Spark", ".tar.gz")):
        files = [path for path in bench.fetch(name) if path.name.endswith(kinds)]
        bench.run([*bench.bt, "install", "--only-deps", name])
        python = next(bench.top.glob("bt/software/Python/*/bin/python"))
        pip = [python, "-m", "pip", "install", "--isolated", "--no-index", "--no-deps", "--no-build-isolation"]
        pip += ["--no-cache-dir", f"--prefix={bench.top / 'pip'}", *files]
        pairs = bench.in_turns(
            pip, [*bench.bt, "install", name], 2, lambda name=name: bench.remove("pip", f"bt/software/{name}")
        )
        yield f"Install {name} from fetched sources", "pip", pairs


ROWS = {row.__name__: row for row in (questions, corpus, chain, wheels, ucx, ccache)}


def main():
    print("| Work | Beside | Theirs | bt | Ratio | Its range | Runs |\n|---|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as top:
        bench = Bench(Path(top))
        for name in sys.argv[1:] or ROWS:
            for work, peer, pairs in ROWS[name](bench):
                theirs, ours = map(statistics.median, zip(*pairs, strict=True))
                ratios = [one / other for one, other in pairs]
                figures = (
                    f"{theirs:.3g} s | {ours:.3g} s | {theirs / ours:.3g}x | {min(ratios):.3g} to {max(ratios):.3g}"
                )
                print(f"| {work} | {peer} | {figures} | {len(pairs)} |", flush=True)


if __name__ == "__main__":
    main()
