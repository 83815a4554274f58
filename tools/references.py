"""Write docs/reference.md from the tables in the code, and the deliberate differences into docs/easybuild.md.

With --check, fail if either is not up to date.
"""

import importlib
import inspect
import pkgutil
import sys
from pathlib import Path

import easyblocks
from buildtool.build.api import EasyBlock
from buildtool.cli.command_table import COMMANDS, OPTIONS
from buildtool.recipes.parameters import PARAMETERS
from buildtool.settings.values import SETTINGS

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import differences

PAGE = Path(__file__).parents[1] / "docs" / "reference.md"


def table(headings, rows):
    lines = [headings, ["---"] * len(headings), *([cell.replace("|", "\\|") for cell in row] for row in rows)]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def code(*texts):
    return ", ".join(f"`{text.strip()}`" for text in texts if text)


def parameters(given):
    rows = [
        (code(name), code(repr(each.default) if each.default else ""), each.help)
        for name, each in given.items()
        if each.implemented
    ]
    lacking = [name for name, each in given.items() if not each.implemented]
    if rows:
        yield table(("Parameter", "Default", "Meaning"), rows)
    if lacking:
        yield f"Refused by the plan: {code(*lacking)}."


def blocks():
    modules = [importlib.import_module(f"easyblocks.{each.name}") for each in pkgutil.iter_modules(easyblocks.__path__)]
    for module in modules:
        for name, block in inspect.getmembers(module, inspect.isclass):
            if issubclass(block, EasyBlock) and block.__module__ == module.__name__:
                bases = [base.__name__ for base in block.__bases__ if base is not EasyBlock]
                yield f"### {name}"
                yield block.__doc__ + (f" It has the parameters of {' and '.join(bases)} too." if bases else "")
                yield from parameters(vars(block).get("parameters", {}))


def page():
    commands = [
        (code(f"bt {name} {each.arguments}"), code(*each.spellings), each.help) for name, each in COMMANDS.items()
    ]
    options = [
        (
            code(f"--{name} {each.metavar}", *each.aliases),
            ", ".join(used for used in COMMANDS if name in COMMANDS[used].options) or "all",
            each.help,
        )
        for name, each in OPTIONS.items()
    ]
    settings = [(code(name), code(each.default), each.help) for name, each in SETTINGS.items()]
    parts = [
        "# Reference\n\n`tools/references.py` writes this page from the code.\n\n## Commands",
        table(("Command", "EasyBuild's spelling", "Does"), commands),
        "## Options",
        table(("Option", "Commands", "Meaning"), options),
        "## Settings",
        table(("Setting", "Default", "Meaning"), settings),
        "## Parameters of every recipe",
        *parameters(PARAMETERS),
        "## Easyblocks",
        *blocks(),
    ]
    return "\n\n".join(parts) + "\n"


for path, text in {PAGE: page(), differences.PAGE: differences.page()}.items():
    if sys.argv[1:] != ["--check"]:
        path.write_text(text)
    elif path.read_text() != text:
        sys.exit(f"{path} is out of date; run: .venv/bin/python tools/references.py")
