"""Sources whose build scripts only write down how they were called, for software that takes too long to build."""

from support.sandbox import sha256, tarball

_SCRIPT = """#!/bin/sh
echo "${{PWD##*/}}: ${{0##*/}} $*" >> {calls}
for word; do case $word in --prefix=* | -Dprefix=*) prefix=${{word#*=}};; esac; done
cat > Makefile << END
say = @echo "\\$(notdir \\$(CURDIR)): \\$(strip make \\$(1))" >> {calls}
all: ; \\$(call say,\\$(MAKEOVERRIDES))
Makefile: ;
%: ; \\$(call say,\\$@) && cd $prefix && {installs}
END
"""


def recorded(bt, name, version, *options, scripts=("configure",), files=(), installs="true", others=(), **parameters):
    """Install a package with its own easyblock, and return the recorded calls, each with its directory.

    `others` are more sources.
    """
    script = _SCRIPT.format(calls=bt.top / "calls", installs=installs)
    sources = {f"{name.lower()}-{version}": dict.fromkeys(scripts, script) | dict(files)}
    sources |= {top: {"configure": script, "newlib/README": ""} for top in others}
    archives = {f"{top}.tar.gz": tarball(content, top) for top, content in sources.items()}
    for filename, data in archives.items():
        (bt.sources / filename).write_bytes(data)
    given = {"easyblock": None, "sources": list(archives), "checksums": list(map(sha256, archives.values()))}
    path = bt.recipe(name, version, **{**given, "skipsteps": ["sanitycheck"], **parameters})
    bt("install", path, *options)
    return (bt.top / "calls").read_text().replace(str(bt.prefix / "software"), "").splitlines()


def stand_ins(bt, *names, files=()):
    """Dependencies that have nothing but these empty files."""
    commands = [f"install -D /dev/null %(installdir)s/{each}" for each in files]
    for name in names:
        bt.recipe(name, "1", postinstallcmds=commands)
    return [(name, "1") for name in names]


def natively(bt):
    """The parameters and options for a build with the toolchain GCCcore, which the host's GCC stands for."""
    bt.env["BT_USE_HOST"] = "GCCcore"
    return {"toolchain": {"name": "GCCcore", "version": "12"}}
