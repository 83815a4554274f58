"""Gather the settings from flags, variables and files, once."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from buildtool.base.errors import UsageError, did_you_mean, nearest
from buildtool.node.allowance import usable_jobs
from buildtool.settings import parsers
from buildtool.settings.easybuild_options import HARMLESS_FLAGS, HARMLESS_VALUES, NAMING_FILES
from buildtool.settings.values import SETTINGS, Given, Setting, Settings, xdg_home

NO_HOME = "/nonexistent"
"""The HOME of a user who has none, and no entry in /etc/passwd either."""


def read_settings(flags: Mapping[str, str], environ: Mapping[str, str]) -> Settings:
    """Read all settings. `flags` override variables and files, and have the names and texts that users write."""
    return _settings_from(tuple(_everything_given(flags, environ)), environ)


def overridden(settings: Settings, given: Iterable[Given]) -> Settings:
    """A copy of the settings in which the `given` values override all others."""
    return _settings_from((*given, *settings.given), settings.environ)


def check_for_building(settings: Settings) -> None:
    if settings.refused:
        raise UsageError("\n".join(settings.refused))
    if settings.prefix.is_relative_to(NO_HOME):
        raise UsageError("you have no home directory for the prefix to lie in; give --prefix, or set HOME")
    for name in ("installpath", "buildpath"):
        # Recipes put these into shell commands without quotes, and modules into lists with colons.
        if odd := re.search(r"[^\w/.+@-]", settings.text(name)):
            where = settings.given_by[name if settings.given_by[name] != "default" else "prefix"]
            raise UsageError(
                f"the {name} {settings.text(name)} (from {where}) has {odd[0]!r} in it, which recipes' commands "
                "would misread. Choose a path of letters, digits and '/._+@-'."
            )


def _settings_from(everything: tuple[Given, ...], environ: Mapping[str, str]) -> Settings:
    given: dict[str, Given] = {}
    robot_first: list[Path] = []
    refused = []
    for each in everything:
        name = each.name.removeprefix("disable-").removeprefix("enable-")
        if name in SETTINGS:
            given.setdefault(name, _under_its_own_name(each, name))
        elif name == "robot":  # EasyBuild's switch, which may also name directories.
            if str(each.value).lower() not in (*parsers.ON, *parsers.OFF):
                robot_first += _read(each._replace(name="robot-paths"))
        elif name not in (*HARMLESS_FLAGS, *HARMLESS_VALUES, *NAMING_FILES):
            refused.append(_refusal(each))
    values: dict[str, Any] = {}
    for name, setting in SETTINGS.items():
        values[name] = _read(given[name]) if name in given else _default(name, setting, values)
    values["parallel"] = values["parallel"] or min(filter(None, (usable_jobs(environ), values["max-parallel"])))
    values["robot-paths"] = (*robot_first, *values["robot-paths"])
    values["sourcepath"] = values["sourcepath"] or (values["prefix"] / "sources",)
    return Settings(
        **{name.replace("-", "_"): value for name, value in values.items()},
        environ=environ,
        given=everything,
        given_by={name: given[name].where if name in given else "default" for name in SETTINGS},
        refused=tuple(refused),
    )


def _under_its_own_name(given: Given, name: str) -> Given:
    """Rewrite a value under the setting's plain name: `disable-rpath = true` becomes `rpath = false`."""
    plain = given._replace(name=name)
    if given.name.startswith("disable-") and not SETTINGS[name].metavar:
        return plain._replace(value=str(not _read(plain)))
    return plain


def _refusal(given: Given) -> str:
    """The message for an EasyBuild setting that bt lacks.

    An unknown name among bt's own settings raises UsageError at once.
    """
    if not given.for_easybuild:
        hint = did_you_mean(given.name, SETTINGS, otherwise="'bt config' lists the settings there are")
        raise UsageError(f"{given.where}: unknown setting '{given.name}'; {hint}")
    return (
        f"{given.where}: bt does not have EasyBuild's setting '{given.name}', "
        "which may change what is built. Remove it for bt."
    )


def _default(name: str, setting: Setting, earlier: Mapping[str, Any]) -> Any:
    if setting.default.startswith("{prefix}"):
        path = Path(setting.default.replace("{prefix}", str(earlier["prefix"])))
        return (path,) if setting.separator else path
    if setting.default == "{cores}" or not (setting.default or setting.separator):
        return None
    return _read(Given(name, setting.default, "default"))


def _read(given: Given) -> Any:
    setting = SETTINGS[given.name]
    try:
        return setting.read(items_of(setting, given.value), given.base or os.getcwd())
    except ValueError as error:
        raise UsageError(f"{given.where}: bad value for {given.name}: {error}") from None


def items_of(setting: Setting, value: str | list[str]) -> list[str]:
    if isinstance(value, str):
        if setting.read is parsers.addresses and "@" in value:  # A password may have a comma in it.
            value = parsers.with_encoded_passwords(value, setting.separator)
        value = value.split(setting.separator or "\0")
    return [item.strip() for item in value if item.strip()]


def _everything_given(flags: Mapping[str, str], environ: Mapping[str, str]) -> Iterator[Given]:
    """Yield the values from flags, variables and files, highest precedence first."""
    yield from (Given(name, value, f"--{name}") for name, value in flags.items())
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
    home = xdg_home(environ, "config")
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
        if (site := Path(folder, "easybuild.d")).is_dir():
            usual += sorted(map(str, site.glob("[!.]*.cfg")), reverse=True)
    files = [*reversed(listed("configfiles")), *filter(os.path.exists, usual)]
    return [Path(each) for each in files if each not in listed("ignoreconfigfiles")]
