"""Run a job of the pipeline in the sandbox, and serve its requests."""

from collections.abc import Callable
from typing import TypeVar

from buildtool.install.job import Job
from buildtool.pipeline.build_spec import BuildSpec, Channels, FreePrefix
from buildtool.process import sandbox
from buildtool.store.transaction import Transaction

_T = TypeVar("_T")
PipelineJob = Callable[[BuildSpec, Channels], _T]


def run_pipeline(
    job: Job,
    work: PipelineJob[_T],
    spec: BuildSpec,
    mounts: tuple[sandbox.Mount, ...] = (),
    in_the_way: Transaction | None = None,
) -> _T:
    """`in_the_way` is the transaction whose old install is in the prefix, to be moved aside when the pipeline asks."""
    spec = spec.replace(holds_old_install=in_the_way is not None)
    log, jobserver = job.log, job.jobserver

    def in_the_child(parent: sandbox.Parent) -> _T:
        return work(spec, Channels(parent, log, jobserver))

    def serve(request: object) -> None:
        if isinstance(request, FreePrefix) and in_the_way:
            in_the_way.move_aside()

    return sandbox.run(sandbox.Policy(mounts), in_the_child, job.send, serve)
