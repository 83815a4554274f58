"""Make the record of a run that has ended."""

import dataclasses
import platform
import subprocess
from collections.abc import Mapping
from datetime import UTC, datetime

from buildtool import __version__
from buildtool.build.environment import host_path
from buildtool.build.events import Outcome
from buildtool.build.executor import Run
from buildtool.node.description import describe_node
from buildtool.reports.record import Record, make_entry
from buildtool.settings import Settings

_SHAPING = (
    "parallel",
    "module_syntax",
    "module_naming_scheme",
    "rpath",
    "mount_namespace",
    "origins",
    "keep_env",
    "ignore_osdeps",
)
"""The settings that a report shows. Paths and addresses are a site's own business."""


def record_run(run: Run, outcomes: Mapping[str, Outcome], started: datetime) -> Record:
    entries = [
        make_entry(
            package.path.name if package.path else "", package.named, outcomes.get(module) or Outcome(module, "present")
        )
        for module, package in run.plan.packages.items()
        if module in outcomes or package.named
    ]
    settings = dataclasses.asdict(dataclasses.replace(run.settings, environ={}))
    return Record(
        id=run.id,
        goal=run.goal,
        started_at=started.isoformat(timespec="seconds"),
        seconds=round((datetime.now(UTC) - started).total_seconds(), 2),
        bt_version=__version__,
        python=platform.python_version(),
        compiler=_host_compiler(run.settings),
        node=describe_node(run.settings.environ),
        settings={name.replace("_", "-"): _text(settings[name]) for name in _SHAPING},
        entries=tuple(entries),
    )


def _text(value: object) -> str:
    return ",".join(value) if isinstance(value, tuple) else str(value)


def _host_compiler(settings: Settings) -> str:
    try:
        answer = subprocess.run(["gcc", "--version"], env={"PATH": host_path(settings)}, capture_output=True)
    except OSError:
        return ""
    return answer.stdout.decode(errors="replace").partition("\n")[0]
