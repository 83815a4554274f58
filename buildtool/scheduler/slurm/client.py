"""Slurm, behind a handful of functions."""

import fnmatch
import re
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from buildtool.base.errors import ExternalError, UsageError, did_you_mean
from buildtool.base.frozen import Frozen
from buildtool.base.redaction import is_secret_name
from buildtool.settings.values import Settings

ENDINGS = {
    "BOOT_FAIL": "lost its node",
    "CANCELLED": "was cancelled",
    "COMPLETED": "ended without a record",
    "DEADLINE": "reached its deadline",
    "FAILED": "failed without a record",
    "NODE_FAIL": "lost its node",
    "OUT_OF_MEMORY": "ran out of memory",
    "PREEMPTED": "was preempted",
    "TIMEOUT": "reached its time limit; raise --job-max-walltime",
}
"""The states that a job ends in."""
_PASSED_ON = (
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "TZ",
    "LANG",
    "LC_*",
    "XDG_*_HOME",
    "XDG_CONFIG_DIRS",
    "LD_LIBRARY_PATH",
    "CUDA_HOME",
    "SLURM_CONF*",
)
"""The variables that Slurm's commands get. sbatch passes its environment to the job, so tokens must stay out of it."""
_JOB_OPTIONS = ("SBATCH_*", "SLURM_HINT", "SLURM_UMASK")
"""The variables that sbatch takes as options."""
_CLUSTERS = ("SLURM_CLUSTERS", "SBATCH_CLUSTERS")
_WITHHELD = (
    *("SBATCH_ARRAY_INX", "SBATCH_DEBUG", "SBATCH_ERROR", "SBATCH_INPUT", "SBATCH_WAIT"),
    *("SCANCEL_*", "SINFO_*", "SQUEUE_*", *_CLUSTERS),
)
"""The variables that Slurm's commands never get, whatever `keep-env` says.

They would hide jobs, multiply them, wait for them, or move their output. The cluster is given as an option.
"""
_SUBMIT_LIMIT = re.compile(r"(Max|Grp)SubmitJob")
"""A pattern for the names of Slurm's limits on how many jobs an association or a QOS may have in the queue."""


class Queued(NamedTuple):
    state: str
    node: str
    reason: str
    comment: str


class Destination(Frozen):
    """Where a run's jobs go. It is kept with the run, since a later command may have other variables."""

    cluster: str
    """The cluster's name, or '' for the local one.

    Until a job is submitted, it may be a list for sbatch to choose from.
    """
    variables: dict[str, str]
    """sbatch's options, as the environment gave them."""


class Slurm:
    def __init__(self, settings: Settings, destination: Destination | None = None) -> None:
        if not shutil.which("sbatch"):
            raise UsageError("there is no sbatch on PATH; --job and 'bt jobs' need Slurm")
        self._settings = settings
        usable = {name: value for name, value in settings.environ.items() if not _matches(name, _WITHHELD)}
        options = {name: value for name, value in usable.items() if _matches(name, _JOB_OPTIONS)}
        cluster = next(filter(None, map(settings.environ.get, _CLUSTERS)), "")
        self.destination = destination or Destination(cluster, _without_secrets(options))
        patterns = (*_PASSED_ON, *settings.keep_env)
        passed_on = {name: value for name, value in usable.items() if _matches(name, patterns) and name not in options}
        self._environ = _without_secrets(passed_on) | self.destination.variables

    def arguments(
        self, name: str, comment: str, output: str, command: Sequence[str], where: Sequence[str]
    ) -> tuple[str, ...]:
        """The sbatch arguments for a job, to pass to `submit`."""
        settings = self._settings
        wanted = {
            "cpus-per-task": settings.job_cores,
            "time": settings.job_max_walltime and settings.job_max_walltime * 60,
            "partition": None if where else settings.job_partition,
            "account": settings.job_account,
            "gres": settings.job_gpus and f"gpu:{settings.job_gpus}",
        }
        options = [f"--job-name={name}", f"--comment={comment}", f"--output={output.replace('%', '%%')}", *where]
        options += [f"--{option}={value}" for option, value in wanted.items() if value]
        # A job whose parent failed would wait for ever, and one that lost its node would start again unseen.
        fixed = ["--parsable", "--nodes=1", "--ntasks=1", "--export=ALL", "--kill-on-invalid-dep=yes", "--no-requeue"]
        return (*fixed, *options, *command)

    def submit(self, arguments: Sequence[str], after: Sequence[str]) -> str:
        """Submit a job, and return its id.

        The id is empty if the user is at a submit limit, and has jobs whose end will make room.
        """
        if after:
            arguments = [f"--dependency=afterok:{':'.join(after)}", *arguments]
        try:
            answer = self._run("sbatch", *arguments)
        except ExternalError as error:
            if not _SUBMIT_LIMIT.search(str(error)):
                raise
            if any(each.state not in ENDINGS for each in self.queue().values()):
                return ""
            answer = self._run("sbatch", *arguments)  # The last job may have ended since. If not, waiting is no use.
        id, _, cluster = answer.split()[-1].partition(";")
        if cluster:  # A job can depend only on those of its own cluster.
            self.destination = self.destination.replace(cluster=cluster)
        return id

    def queue(self) -> dict[str, Queued]:
        """All of this user's jobs, in one query. Those that ended stay in it for some minutes."""
        lines = self._run(
            "squeue", "--me", "--all", "--noheader", "--states=all", "--format=%i|%T|%N|%r|%k"
        ).splitlines()
        return {id: Queued(*rest) for id, *rest in (line.split("|", 4) for line in lines) if len(rest) == 4}

    def unfinished(self, run: str) -> list[str]:
        """The ids of a run's unfinished jobs. They are found by their comment, since Slurm reuses job ids."""
        return [id for id, each in self.queue().items() if each.comment == f"bt {run}" and each.state not in ENDINGS]

    def cancel(self, ids: Iterable[str]) -> None:
        if ids := list(ids):
            self._run("scancel", "--quiet", *ids)

    def places(self, names: Sequence[str]) -> Mapping[str, list[str]]:
        """sbatch's options for each partition or node."""
        lines = self._run("sinfo", "--all", "--noheader", "--Node", "--format=%N|%R").splitlines()
        pairs = [line.strip().split("|") for line in lines if "|" in line]  # A cluster's name may head them.
        places = {}
        for name in names:
            partitions = [partition for node, partition in pairs if node == name]
            if any(partition == name for _, partition in pairs):
                places[name] = [f"--partition={name}"]
            elif partitions:
                partition = (
                    self._settings.job_partition if self._settings.job_partition in partitions else partitions[0]
                )
                places[name] = [f"--nodelist={name}", f"--partition={partition}"]
            else:
                hint = did_you_mean(name, (each for pair in pairs for each in pair), otherwise="sinfo lists them")
                raise UsageError(f"--on: Slurm has no partition or node '{name}'; {hint}")
        return places

    def _run(self, program: str, *arguments: str) -> str:
        cluster = [f"--clusters={self.destination.cluster}"] if self.destination.cluster else []
        command = [program, *cluster, *arguments]
        done = subprocess.run(command, env=self._environ, stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode:
            raise ExternalError(f"{program} refused: {' '.join(done.stderr.decode(errors='replace').split())}")
        return done.stdout.decode(errors="replace")


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatch.fnmatchcase(name, each) for each in patterns)


def _without_secrets(variables: Mapping[str, str]) -> dict[str, str]:
    return {name: value for name, value in variables.items() if not is_secret_name(name)}
