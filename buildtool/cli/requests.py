"""From a command line's arguments and options to the typed requests that operations take."""

from __future__ import annotations

from typing import TYPE_CHECKING

from buildtool.base.errors import UsageError
from buildtool.cli.arguments import Invocation
from buildtool.cli.command_table import REPORTING
from buildtool.operations.request import InstallRequest
from buildtool.operations.stages import Stage, read_stages
from buildtool.operations.workspace import Workspace

if TYPE_CHECKING:
    from buildtool.operations.pull_requests.proposing import Wording
    from buildtool.operations.reporting import Reporting
    from buildtool.reports.record import Tested


def install_request(asked: Invocation) -> InstallRequest:
    return InstallRequest(recipes=tuple(asked.arguments)).with_options(asked.options)


def stages_of(asked: Invocation, workspace: Workspace) -> list[Stage]:
    easystacks = [each for each in asked.arguments if each.lower().endswith((".yml", ".yaml"))]
    names = tuple(each for each in asked.arguments if each not in easystacks)
    if "easystack" in asked.options:
        easystacks.append(asked.options["easystack"])
    request = install_request(asked).replace(recipes=names, report=wants_a_report(asked))
    return read_stages(workspace, request, easystacks, asked.terminal)


def wants_a_report(asked: Invocation) -> bool:
    return any(option in asked.options for option in REPORTING)


def reporting_for(asked: Invocation, workspace: Workspace, tested: Tested | None = None) -> Reporting:
    """The reporting that the options ask for. `tested` is the pull request that an earlier run's recipes came from."""
    from buildtool.operations.reporting import Reporting, ReportRequest

    options = asked.options
    upload = "upload-test-report" in options or asked.command == "report upload"
    if "pr" in options and not upload and asked.command != "report show":
        raise UsageError("--pr says where --upload-test-report posts; to build a pull request, use --from-pr")
    number = options.get("pr") or (options.get("from-pr", "") if upload else "")
    return Reporting(workspace, ReportRequest(options.get("dump-test-report"), upload, number), asked.terminal, tested)


def wording(asked: Invocation) -> Wording:
    from buildtool.operations.pull_requests.proposing import Wording

    return Wording(*(asked.options.get(f"pr-{name}", "") for name in ("title", "descr", "commit-msg", "branch-name")))
