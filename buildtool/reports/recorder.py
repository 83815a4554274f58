"""Make the record of a run that has ended."""

import platform
import subprocess
import sys
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime
from pathlib import Path

from buildtool import __version__
from buildtool.install.run import Run
from buildtool.node.description import describe_node
from buildtool.process.events import Outcome
from buildtool.recipes.search_path import SHIPPED, collection_of
from buildtool.reports.record import Entry, Record, Tested, make_entry
from buildtool.settings.values import Settings


def record_run(run: Run, outcomes: Mapping[str, Outcome], started: datetime, tested: Tested | None) -> Record:
    entries = [
        make_entry(package.path, package.named, outcomes.get(module) or Outcome(module, "present"))
        for module, package in run.plan.packages.items()
        if module in outcomes or (package.named and package.install)
    ]
    return Record(
        id=run.id,
        goal=run.goal,
        started_at=started.isoformat(timespec="seconds"),
        seconds=round((datetime.now(UTC) - started).total_seconds(), 2),
        bt_version=__version__,
        python=platform.python_version(),
        compiler=_host_compiler(run.settings),
        node=describe_node(run.settings.environ),
        settings=run.settings.for_reports(),
        entries=tuple(_with_stand_ins(entries, run)),
        private=_private(run),
        pull_request=tested,
    )


def _with_stand_ins(entries: list[Entry], run: Run) -> list[Entry]:
    """Add stand-ins, but only to what was built or tested, so that a run with nothing to do stays quick."""
    tried = {
        each.outcome.module for each in entries if each.outcome.result in ("built", "restored", "tested", "failed")
    }
    if not tried or run.goal == "fetch":
        return entries
    from buildtool.reports.stand_ins import StandIns

    stand_ins = StandIns(run)
    return [
        each.replace(stand_ins=stand_ins.of(each.outcome.module)) if each.outcome.module in tried else each
        for each in entries
    ]


def _private(run: Run) -> dict[str, str]:
    """The site's paths and addresses, each with its placeholder in a report."""
    settings = run.settings
    recipes = [collection_of(package.path) for package in run.plan.packages.values() if package.path]
    private: dict[str, Iterable[object]] = {
        "$HOME": [Path.home()],
        "$TMPDIR": filter(None, [settings.environ.get("TMPDIR")]),
        "$BT": [sys.prefix, SHIPPED.parent],
        "$RECIPES": [Path.cwd(), *recipes, *run.collections],
        "$MIRROR": [run.secrets.mask(mirror).rstrip("/") for mirror in settings.mirrors + settings.extra_source_urls],
        "$BINARY_CACHE": [run.secrets.mask(cache).rstrip("/") for cache in settings.binary_cache],
        "$SOURCEPATH": settings.sourcepath,
        "$BUILDPATH": [settings.buildpath],
        "$PREFIX": [settings.installpath, settings.prefix],
    }
    return {str(path): label for label, paths in private.items() for path in paths if str(path) not in ("/", "/usr")}


def _host_compiler(settings: Settings) -> str:
    try:
        answer = subprocess.run(["gcc", "--version"], env={"PATH": settings.host_path}, capture_output=True)
    except OSError:
        return ""
    return answer.stdout.decode(errors="replace").partition("\n")[0]
