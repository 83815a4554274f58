"""A site's Python hooks: `on_parse(values)`, `before_step(step, build)` and `after_step(step, build)`."""

import functools
import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any

from buildtool.base.errors import BuildError, Error, UsageError, nearest
from buildtool.build.site_errors import describe_exception

_NAMES = ("on_parse", "before_step", "after_step")
_PORTING = (
    "Port it: parse_hook(ec) becomes on_parse(values), with a plain dictionary; pre_STEP_hook(self) and "
    "post_STEP_hook(self) become before_step(step, build) and after_step(step, build). See docs/easybuild.md."
)


@functools.cache
def load_hooks(path: Path | None) -> dict[str, Callable[..., None]]:
    if not path:
        return {}
    try:
        defined = runpy.run_path(str(path))
    except Exception as error:
        if isinstance(error, ImportError) and (error.name or "").startswith("easybuild"):
            raise UsageError(f"{path} imports EasyBuild, whose objects bt does not have. {_PORTING}") from None
        raise UsageError(f"hooks: {describe_exception(error, [str(path)])}") from None
    for name in (name for name, value in defined.items() if callable(value) and name not in _NAMES):
        if name.endswith("_hook"):
            raise UsageError(f"{path}: {name} is written for EasyBuild's objects. {_PORTING}")
        if meant := nearest(name, _NAMES, cutoff=0.85):
            raise UsageError(f"{path}: there is no hook {name}; did you mean '{meant[0]}'?")
    if not (hooks := {name: _guarded(path, name, defined[name]) for name in _NAMES if name in defined}):
        raise UsageError(f"{path} defines none of {', '.join(_NAMES)}")
    return hooks


def _guarded(path: Path, name: str, hook: Callable[..., Any]) -> Callable[..., None]:
    def call(*arguments: Any) -> None:
        try:
            hook(*arguments)
        except Error:
            raise
        except Exception as error:
            kind = UsageError if name == "on_parse" else BuildError
            raise kind(f"the hook {name} failed: {describe_exception(error, [str(path)])}") from None

    return call
