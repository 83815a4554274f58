"""Bundles in a made-up language whose packages are shell scripts, for the tests of what no real language shapes."""

EASYBLOCK = '''
from buildtool.build.api import DICTIONARY, EasyBlock, NeedsPrefix, Outline, Parameter

PRELUDE = """set -e
look() { echo "$1" >> looked; (IFS=:; for d in $SCRIPTS; do cat "$d/$1" 2>/dev/null && exit; done; echo "no $1"); }
mkdir -p $TO/scripts
"""


class Script(EasyBlock):
    parameters = {"options": Parameter(DICTIONARY, {}, "Its options.")}

    def outline(self, build):
        return Outline([build.recipe.name], (build.cwd / "needs").read_text().split())

    def install(self, build):
        if build.destdir and (build.cwd / "needs-prefix").exists():
            raise NeedsPrefix("it says so")
        (build.cwd / "looked").touch()
        (build.cwd / "prelude").write_text(PRELUDE)
        try:
            build.run(". ./prelude; . ./install", env={"TO": str(build.destination), "NAME": build.recipe.name})
        finally:
            build.looked_for((build.cwd / "looked").read_text().split())

    def provides(self, build, files):
        return [path.removeprefix("scripts/") for path in files]

    def module_paths(self, build):
        return {"SCRIPTS": "scripts"}

    def presence_test(self, build, name):
        return f"sh $SCRIPTS/{name}.check" if (build.prefix / f"scripts/{name}.check").exists() else ""


class ChangedScript(Script):
    def compile(self, build):
        build.run(f"mkdir -p {build.prefix}/scripts; ls {build.prefix}/scripts > {build.prefix}/seen")
'''


def extension(bt, name, script="", *, version="1", uses="", needs="", files=(), **options):
    """It installs a file of its name: its version, and the file of each that it `uses`. Each build is counted."""
    looks = "".join(f"look {each}; " for each in (*needs.split(), *uses.split()))
    before = f"echo $NAME >> {bt.top}/builds; {{ echo $NAME-{version}; {looks}}} > made"
    install = f"{before}\n{script}\ncp made $TO/scripts/$NAME\n"
    source = bt.source(f"{name}-{version}.tar.gz", {"needs": needs, "install": install, **dict(files)})
    return name, version, {"checksums": source["checksums"], **options}


def bundle(bt, *extensions, **parameters):
    (bt.top / "script.py").write_text(EASYBLOCK)
    bt.env["BT_INCLUDE_EASYBLOCKS"] = str(bt.top / "script.py")
    return bt.recipe(exts_defaultclass="Script", exts_list=list(extensions), **parameters)


def builds(bt):
    """The names of the extensions whose builds have started since the last call, sorted."""
    path = bt.top / "builds"
    names = path.read_text().split() if path.exists() else []
    path.unlink(missing_ok=True)
    return sorted(names)


def installed(bt):
    return {path.name: path.read_text().split("\n")[:-1] for path in bt.software("demo/1.0/scripts").iterdir()}


def until(path):
    """A command that waits for a file, and fails if that does not come."""
    return f"timeout 30 sh -c 'until test -e {path}; do sleep 0.02; done'"
