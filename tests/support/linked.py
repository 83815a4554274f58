"""A real shared library, and programs that print what it gives them."""

import subprocess

_LIBRARY = """include config.mk
all:
\t$(CC) -shared -fPIC -Wl,-soname,libword.so.{soname} w.c -o libword.so.{soname}
install:
\tmkdir -p $(PREFIX)/lib && cp libword.so.{soname} $(PREFIX)/lib
\tln -s $(PREFIX)/lib/libword.so.{soname} $(PREFIX)/lib/libword.so
"""


def library(bt, says="one", soname=1, symbols=("word",), **parameters):
    code = "".join(f'const char *{name}(void) {{ return "{says}"; }}\n' for name in symbols)
    files = {"Makefile": _LIBRARY.format(soname=soname), "w.c": code}
    return bt.package("word", files=files, sanity_check_paths={"files": ["lib/libword.so"], "dirs": []}, **parameters)


def program(bt, name="app", needs="word", how="dependencies", **parameters):
    files = {"hello.c": "#include <stdio.h>\nconst char *word(void);\nint main(void) { puts(word()); }"}
    given = {how: [(needs, "1.0")], "buildopts": "LIBS=-lword", "sanity_check_commands": ["hello"]}
    return bt.package(name, files=files, **given | parameters)


def says(bt, name="app"):
    done = subprocess.run([bt.software(f"{name}/1.0/bin/hello")], capture_output=True, text=True)
    return (done.stdout or done.stderr).strip()


def outdated(bt, *more, **options):
    return {each["module"]: each["reason"] for each in bt.json("list", "--outdated", *more, **options)["packages"]}


def snapshot(bt):
    """Every file that a user of the tree can see."""
    paths = [*bt.prefix.glob("software/[!.]*/[!.]*/**/*"), *bt.prefix.glob("modules/**/*")]
    return {path: path.read_bytes() for path in paths if path.is_file()}


def kept_texts(bt):
    """The content of every file in the tree, hidden ones too."""
    return {
        path.read_bytes() for top in ("software", "modules") for path in (bt.prefix / top).rglob("*") if path.is_file()
    }
