"""The builds that have failed, and whose directories are still there."""

from pathlib import Path
from typing import NamedTuple

from buildtool.install.build_directory import build_directory
from buildtool.operations.workspace import Workspace
from buildtool.pipeline.build_directory import Point, read_progress


class FailedBuild(NamedTuple):
    module: str
    directory: Path
    point: Point | None
    """Where the build failed. For a build that was killed, it is the start of its last step."""


def failed_builds(workspace: Workspace) -> dict[str, FailedBuild]:
    found = {}
    for work in workspace.settings.buildpath.glob("*"):
        progress = read_progress(work)
        if progress and work == build_directory(workspace.settings, workspace.layout, progress.module):
            found[progress.module] = FailedBuild(progress.module, work, progress.failed or progress.resume)
    return found
