"""Gather the settings from flags, variables and files, once."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from buildtool.base.errors import UsageError, did_you_mean, nearest
from buildtool.node.allowance import usable_jobs
from buildtool.settings.declarations import SETTINGS, Given, items_of
from buildtool.settings.easybuild_options import HARMLESS_FLAGS, HARMLESS_VALUES
from buildtool.settings.values import Settings

NO_HOME = "/nonexistent"
"""The HOME of a user who has none, and no entry in /etc/passwd either."""
_NAMING_FILES = ("config-file", "configfiles", "ignoreconfigfiles")


class Configuration(NamedTuple):
    settings: Settings
    values: dict[str, Any]
    places: dict[str, str]
    """Where each setting was given."""
    refused: list[str]
    """EasyBuild's settings that `bt` lacks. They stop whatever plans or builds, but no question."""

    def check_for_building(self) -> None:
        if self.refused:
            raise UsageError("\n".join(self.refused))
        if self.values["prefix"].is_relative_to(NO_HOME):
            raise UsageError("you have no home directory for the prefix to lie in; give --prefix, or set HOME")
        for name in ("installpath", "buildpath"):
            # Recipes put these into shell commands without quotes, and modules into lists with colons.
            if odd := re.search(r"[^\w/.+@-]", str(self.values[name])):
                place = self.places[name] if self.places[name] != "default" else self.places["prefix"]
                raise UsageError(
                    f"the {name} {self.values[name]} (from {place}) has {odd[0]!r} in it, which recipes' commands "
                    "would misread. Choose a path of letters, digits and '/._+@-'."
                )


def read_configuration(flags: Mapping[str, str], environ: Mapping[str, str]) -> Configuration:
    given: dict[str, Given] = {}
    refused = []
    robot_first = [Given("robot-paths", flags["robot-first"], "--robot")] if "robot-first" in flags else []
    for each in _everything_given(flags, environ):
        plain = each.name.removeprefix("disable-").removeprefix("enable-")
        if plain in SETTINGS and not SETTINGS[plain].metavar and each.name.startswith("disable-"):
            given.setdefault(plain, each._replace(name=plain, value=str(not _read(each._replace(name=plain)))))
        elif plain in SETTINGS:
            given.setdefault(plain, each._replace(name=plain))
        elif plain == "robot":
            robot_first += [each._replace(name="robot-paths")] if "/" in each.value else []
        elif plain not in (*HARMLESS_FLAGS, *HARMLESS_VALUES, *_NAMING_FILES):
            hint = did_you_mean(each.name, SETTINGS, otherwise="'bt config' lists the settings there are")
            if not each.for_easybuild:
                raise UsageError(f"{each.place}: unknown setting '{each.name}'; {hint}")
            refused.append(
                f"{each.place}: bt does not have EasyBuild's setting '{each.name}', "
                "which may change what is built. Remove it for bt."
            )
    values: dict[str, Any] = {}
    for name, setting in SETTINGS.items():
        if name in given:
            values[name] = _read(given[name])
        elif setting.default.startswith("{prefix}"):
            path = Path(setting.default.replace("{prefix}", str(values["prefix"])))
            values[name] = (path,) if setting.separator else path
        elif setting.default != "{cores}":
            values[name] = (
                _read(Given(name, setting.default, "default")) if setting.default or setting.separator else None
            )
    values.setdefault("parallel", None)
    values["parallel"] = values["parallel"] or min(filter(None, (usable_jobs(environ), values["max-parallel"])))
    values["robot-paths"] = (*(path for each in robot_first for path in _read(each)), *values["robot-paths"])
    values["sourcepath"] = values["sourcepath"] or (values["prefix"] / "sources",)
    fields = {name.replace("-", "_"): value for name, value in values.items() if name != "max-parallel"}
    places = {name: given[name].place if name in given else "default" for name in SETTINGS}
    return Configuration(Settings(**fields, environ=environ), values, places, refused)


def _read(given: Given) -> Any:
    setting = SETTINGS[given.name]
    try:
        return setting.read(items_of(setting, given.value), given.base or os.getcwd())
    except ValueError as error:
        raise UsageError(f"{given.place}: bad value for {given.name}: {error}") from None


def _everything_given(flags: Mapping[str, str], environ: Mapping[str, str]) -> Iterator[Given]:
    """In order of precedence."""
    yield from (Given(name, value, f"--{name}") for name, value in flags.items() if name != "robot-first")
    for start in ("BT_", "EASYBUILD_"):
        for variable, value in environ.items():
            if variable.startswith(start) and value:
                name = variable.removeprefix(start).lower().replace("_", "-")
                # Other programs have variables that start with BT_, too.
                if (
                    start != "BT_"
                    or name.removeprefix("disable-") in (*SETTINGS, *HARMLESS_VALUES)
                    or nearest(name, SETTINGS, cutoff=0.8)
                ):
                    yield Given(name, value, variable, for_easybuild=start != "BT_")
    home = Path(environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"))
    named = flags.get("config-file") or environ.get("BT_CONFIG_FILE")
    own = Path(named) if named else home / "buildtool" / "config.yaml"
    if named or os.path.exists(own):
        from buildtool.settings.files import read_yaml

        yield from read_yaml(own)
    for path in _easybuild_files(flags, environ, home):
        from buildtool.settings.files import read_config_cfg

        yield from read_config_cfg(path)


def _easybuild_files(flags: Mapping[str, str], environ: Mapping[str, str], home: Path) -> list[Path]:
    def listed(name: str) -> list[str]:
        return list(filter(None, (flags.get(name) or environ.get(f"EASYBUILD_{name.upper()}", "")).split(",")))

    usual = [str(home / "easybuild" / "config.cfg")]
    for folder in (environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"):
        usual += (
            sorted(map(str, site.glob("[!.]*.cfg")), reverse=True)
            if (site := Path(folder, "easybuild.d")).is_dir()
            else []
        )
    files = [*reversed(listed("configfiles")), *filter(os.path.exists, usual)]
    return [Path(each) for each in files if each not in listed("ignoreconfigfiles")]
