"""A small graph of real C packages. Each has a program that prints the edition of all the code in it."""

from typing import NamedTuple

NEEDS = {
    "base": (),
    "static": (),
    "left": ("base",),
    "right": ("base", "static"),
    "tool": ("left",),
    "app": ("left", "right"),
}
"""A chain (base, left, tool) and a diamond (base, left, right, app). static is only a build dependency."""
LIBRARIES = ("base", "static", "left", "right")
NOTES = "share/notes"
"""A file that every edition installs, and no program needs."""
SOMETIMES_INSTALLED = "share/even"
"""A file that only even editions install, so a user's file of this name may have to give way."""


class Edition(NamedTuple):
    number: int = 1
    soname: int = 1
    has_extra: bool = True
    """Whether the library has an extra symbol, which everything built on this edition calls."""
    fails_in: str = ""
    """The step in which its build fails, if any: build, install or check."""


def own_line(name, number, editions_below):
    """What one piece of code prints, before it calls those that it needs."""
    return f"{name} {number}" + "".join(f", compiled with {each} {editions_below[each]}" for each in NEEDS[name])


def write_recipe(bt, name, edition):
    bt.package(
        name,
        files={
            "own.h": _header(name, edition),
            "own.c": _code(name, edition),
            "main.c": f'#include "own.h"\nint main(void) {{ {name}_speak(); return 0; }}\n',
            "Makefile": _makefile(name, edition),
        },
        dependencies=[(each, "1.0") for each in NEEDS[name] if each != "static"],
        builddependencies=[(each, "1.0") for each in NEEDS[name] if each == "static"],
        sanity_check_paths={"files": ["absent" if edition.fails_in == "check" else f"bin/{name}"], "dirs": []},
        modextravars={f"EDITION_OF_{name.upper()}": str(edition.number)},
    )


def _header(name, edition):
    lines = [f'#define {name}_EDITION "{edition.number}"', f"void {name}_speak(void);"]
    if edition.has_extra:
        lines += [f"#define {name}_HAS_EXTRA", f"void {name}_extra(void);"]
    return "\n".join([*lines, ""])


def _code(name, edition):
    text = own_line(name, edition.number, {each: f'" {each}_EDITION "' for each in NEEDS[name]})
    lines = [f"#include <{each}.h>" for each in NEEDS[name]]
    lines += ["int puts(const char *);", f"void {name}_speak(void) {{", f'puts("{text}");']
    for each in NEEDS[name]:
        lines += [f"{each}_speak();", f"#ifdef {each}_HAS_EXTRA", f"{each}_extra();", "#endif"]
    lines.append("}")
    if edition.has_extra:
        lines.append(f"void {name}_extra(void) {{}}")
    if edition.fails_in == "build":
        lines.append("#error this edition does not compile")
    return "\n".join([*lines, ""])


def _makefile(name, edition):
    roots = {each: f"$(EBROOT{each.upper()})" for each in NEEDS[name]}
    includes = " ".join(f"-I{root}/include" for root in roots.values())
    links = " ".join(f"-L{root}/lib -l{each}" for each, root in roots.items())
    build = ["mkdir -p out/bin out/lib out/include out/share", f"gcc -fPIC -c own.c {includes}"]
    if name == "static":
        build += ["ar rc out/lib/libstatic.a own.o", "gcc main.c own.o -o out/bin/static"]
    elif name in LIBRARIES:
        soname = f"lib{name}.so.{edition.soname}"
        build += [
            f"gcc -shared own.o -Wl,-soname,{soname} -o out/lib/{soname} {links}",
            f"ln -s {soname} out/lib/lib{name}.so",
            f"gcc main.c -Lout/lib -l{name} -o out/bin/{name}",
        ]
    else:
        build.append(f"gcc main.c own.o -o out/bin/{name} {links}")
    build += [f"cp own.h out/include/{name}.h", f"echo notes > out/{NOTES}", "date +%s%N > out/share/stamp"]
    if edition.number % 2 == 0:
        build.append(f"echo even > out/{SOMETIMES_INSTALLED}")
    install = ["cp -R out/. $(PREFIX)", "false" if edition.fails_in == "install" else "true"]
    return "include config.mk\nall:\n\t{}\ninstall:\n\t{}\n".format("\n\t".join(build), "\n\t".join(install))
