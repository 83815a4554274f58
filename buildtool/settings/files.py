"""Read bt's YAML settings file, and EasyBuild's config.cfg."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from buildtool.base.diagnostics import Place, read_file
from buildtool.base.errors import UsageError
from buildtool.settings.values import Given


def compose_yaml(path: Path) -> Any:
    """Parse a YAML file into nodes. Values stay as they were typed: `1.10` and `no` are text."""
    import yaml

    file = read_file(path)
    if found := re.search(r"(?m)^[^#'\"\n]*?(\xa0)", file.text):  # As pasted from a web page. To YAML it is a letter.
        place = Place(file.text.count("\n", 0, found.start()) + 1, found.start(1) - found.start(), 1)
        raise file.error(place, "this is a no-break space", "retype it as a plain space")
    try:
        return yaml.compose(file.text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        raise UsageError(
            f"{path}:{error.problem_mark.line + 1 if error.problem_mark else 1}: {error.problem}"
        ) from None
    except (yaml.YAMLError, RecursionError) as error:
        raise UsageError(f"{path}: not YAML: {error}") from None


def read_yaml(path: Path) -> Iterator[Given]:
    import yaml

    top = compose_yaml(path)
    if top is None or not top.value:
        return
    if not isinstance(top, yaml.MappingNode):
        raise UsageError(f"{path}:{top.start_mark.line + 1}: settings are lines of 'name: value'")
    seen = set()
    for key, node in top.value:
        place, name = f"{path}:{key.start_mark.line + 1}", str(key.value).replace("_", "-")
        items = node.value if isinstance(node, yaml.SequenceNode) else [node]
        if not all(isinstance(item, yaml.ScalarNode) for item in items):
            raise UsageError(f"{place}: the value of '{name}' must be text or a list of texts")
        if name in seen:
            raise UsageError(f"{place}: '{name}' is set twice; keep one")
        seen.add(name)
        texts = [_unquoted(item.value, place) for item in items]
        if any(texts):
            yield Given(
                name, texts if isinstance(node, yaml.SequenceNode) else texts[0], place, os.path.abspath(path.parent)
            )


def read_config_cfg(path: Path) -> Iterator[Given]:
    import configparser

    defaults = {
        "HOME": os.path.expanduser("~"),
        "USER": os.environ.get("USER", ""),
        "DEFAULT_ROBOT_PATHS": "",
        "DEFAULT_REPOSITORYPATH": "",
    }
    parser = configparser.ConfigParser(defaults, inline_comment_prefixes=("#",))
    try:
        parser.read_string(read_file(path).text, str(path))
        for section in parser.sections():
            for name in parser.options(section):
                if name.upper() not in defaults and (
                    value := parser.get(
                        section, name, raw="%(" not in parser.get(section, name, raw=True) or name == "logfile-format"
                    )
                ):
                    value = re.sub(r"""^(['"])(.*)\1$""", r"\2", value)
                    yield Given(name.replace("_", "-"), _unquoted(value, str(path)), str(path), for_easybuild=True)
    except configparser.InterpolationError as error:  # Its own message quotes the value, which may hold a password.
        raise UsageError(
            f"{path}: a '%' in the value of {error.option} is neither '%%' nor '%(NAME)s' with a name that is set"
        ) from None
    except configparser.Error as error:
        raise UsageError(f"{path}: {' '.join(error.message.split())}") from None


def _unquoted(value: str, place: str) -> str:
    if value[:1] in tuple("\u2018\u2019\u201c\u201d"):
        raise UsageError(f"{place}: the value is in curly quotes; use straight ones, or none")
    return value
