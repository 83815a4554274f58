"""Run a job of the pipeline in the sandbox, serve its requests, and explain what the sandbox refused it."""

from collections.abc import Callable
from typing import TypeVar

from buildtool.base.errors import Error
from buildtool.install.job import Job
from buildtool.install.policy import means_for, policy_for, variables_under
from buildtool.install.refusals import Refusal, refusals_in, suspect_lines
from buildtool.pipeline.build_spec import BuildSpec, Channels, FreePrefix
from buildtool.process import sandbox
from buildtool.process.command import LoggedError
from buildtool.process.confinement.policy import Policy
from buildtool.process.events import OF_A_BUILD, Confined
from buildtool.store.transaction import Transaction

_T = TypeVar("_T")
PipelineJob = Callable[[BuildSpec, Channels], _T]


def run_without_prefix(job: Job, work: PipelineJob[_T], result: type[_T], spec: BuildSpec) -> _T:
    """Run a job that only reads the package's prefix."""
    with policy_for(job, spec, means_for(job.settings, job.pull_request)) as policy:
        return run_pipeline(job, work, result, spec, policy)


def run_pipeline(
    job: Job,
    work: PipelineJob[_T],
    result: type[_T],
    spec: BuildSpec,
    policy: Policy,
    in_the_way: Transaction | None = None,
    on_refusal: Callable[[Refusal], None] = lambda refusal: None,
) -> _T:
    """`in_the_way` is the transaction whose old install is in the prefix, to be moved aside when the pipeline asks.

    `on_refusal` hears what the sandbox refused a job that then failed, and may raise an error of its own.
    """
    variables = variables_under(policy, spec.site.kept_variables, job.log.secrets)
    spec = spec.replace(holds_old_install=in_the_way is not None, site=spec.site.replace(kept_variables=variables))
    log, jobserver, start = job.log, job.jobserver, job.log.offset

    def in_the_child(parent: sandbox.Parent) -> _T:
        return work(spec, Channels(parent, log, jobserver))

    def serve(request: FreePrefix) -> None:
        if in_the_way:
            in_the_way.move_aside()

    ties = sandbox.Ties(OF_A_BUILD, job.send, [FreePrefix], serve, (log.descriptor, *jobserver.all_descriptors))
    job.send(Confined(policy.held))
    try:
        done = sandbox.run(policy, in_the_child, result, ties)
    except Error as error:
        lines = suspect_lines(log.path, start)
        since = error.offset if isinstance(error, LoggedError) else start
        its_own = [line for offset, line in lines if offset >= since] + str(error).splitlines()
        if refusals := list(refusals_in(its_own, policy, spec.prefix)):
            for refusal in refusals:
                on_refusal(refusal)
            error.args = (f"{error}\n{refusals[0].advice}", *error.args[1:])
        else:
            _warn_of_refusals(job, lines, policy)
        raise
    _warn_of_refusals(job, suspect_lines(log.path, start), policy)
    return done


def _warn_of_refusals(job: Job, lines: list[tuple[int, str]], policy: Policy) -> None:
    """Tell of the first refused write that the build passed over."""
    refusals = refusals_in([line for _, line in lines], policy, job.prefix)
    if refusal := next((each for each in refusals if each.kind == "write"), None):
        job.warn([f"a command failed, and the build went on. {refusal.advice}".replace("\n", ". ")])
