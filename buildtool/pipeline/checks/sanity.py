"""The sanity check: what an install must have, and what must work with its module loaded."""

import os
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from buildtool.base.errors import BuildError
from buildtool.build.api import EasyBlock
from buildtool.pipeline.current_build import CurrentBuild
from buildtool.pipeline.leftovers import refuse_leftovers
from buildtool.recipes.templates import fill


def check_package(build: CurrentBuild, block: EasyBlock) -> None:
    enhance = build["enhance_sanity_check"]
    own_paths, own_commands = build["sanity_check_paths"], build["sanity_check_commands"]
    wanted = [own_paths] if own_paths else []
    if enhance or not own_paths:
        wanted.append(block.sanity_paths(build))
    _require(build, wanted)
    if not build.recipe.listed_at:  # A component's files are among the package's.
        refuse_leftovers(build)
    commands = list(own_commands)
    if enhance or not own_commands:
        commands += block.sanity_commands(build)
    for command in filter(None, commands):
        build.run(_command(command, build.recipe.name))
    if command := _presence_test(build, block):
        build.run(command)
    for script in build["tests"]:
        build.run(shlex.quote(os.path.abspath(build.recipe.path.parent / str(script))))


def check_extension(build: CurrentBuild, block: EasyBlock) -> None:
    _require(build, [build["sanity_check_paths"] or {}])
    for command in filter(None, (_presence_test(build, block), *build["sanity_check_commands"])):
        build.run(_command(command, build.recipe.name))


def is_present(build: CurrentBuild, block: EasyBlock) -> bool:
    command = _presence_test(build, block)
    return bool(command) and build.run(command, check=False).ok


def _presence_test(build: CurrentBuild, block: EasyBlock) -> str:
    name = build.recipe.values.get("options", {}).get("modulename")
    if name is False:
        return ""
    name = build.fill(name) if name else block.default_module(build)
    if not (build.is_extension and build["exts_filter"]):
        return block.presence_test(build, name)
    templates = {"ext_name": name, "ext_version": build.recipe.version, "src": ""}
    command, text = fill([*build["exts_filter"], ""][:2], templates)
    return f"printf '%s\\n' {shlex.quote(text)} | {{ {command}\n}}" if text else str(command)


def _require(build: CurrentBuild, wanted: list[Mapping[str, Any]]) -> None:
    if missing := [each for paths in wanted for each in _missing(build, paths)]:
        message = f"the install lacks {', '.join(missing)}"
        hint = f"it has: {', '.join(sorted(name for name in os.listdir(build.prefix) if name != '.bt')) or 'nothing'}"
        raise BuildError(build.recipe.describe("sanity_check_paths", message, hint))


def _missing(build: CurrentBuild, paths: Mapping[str, Any]) -> Iterator[str]:
    def has_file(path: str) -> bool:
        return (build.prefix / path).exists() and not (build.prefix / path).is_dir()

    def has_content(path: str) -> bool:
        return (build.prefix / path).is_dir() and bool(set(os.listdir(build.prefix / path)) - {".bt"})

    for kind, noun, is_there in (("files", "the file", has_file), ("dirs", "a directory with content", has_content)):
        for entry in paths.get(kind, ()):
            if isinstance(entry, dict):
                entry = entry.get(f"arch={os.uname().machine}", entry.get("arch=*"))
            alternatives = [entry] if isinstance(entry, str) else entry or []
            if alternatives and not any(map(is_there, alternatives)):
                yield f"{noun} {' or '.join(map(repr, alternatives))}"


def _command(entry: Any, name: str) -> str:
    """EasyBuild's old forms: True means `name -h`, and a pair is a program and its options."""
    if isinstance(entry, str):
        return entry
    program, options = [*entry, "-h"][:2] if isinstance(entry, list | tuple) else ("", "-h")
    return f"{program or name.lower()} {options}"
