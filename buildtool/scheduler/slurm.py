"""Slurm, behind a handful of functions."""

import fnmatch
import shutil
import subprocess
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from buildtool.errors import SurroundingsError, UsageError, did_you_mean
from buildtool.secrets import is_secret_name
from buildtool.settings import Settings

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
    "SBATCH_*",
)
"""sbatch gives a job its own environment, so it is run in one without tokens."""


class Queued(NamedTuple):
    state: str
    node: str
    reason: str
    comment: str


class Slurm:
    def __init__(self, settings: Settings) -> None:
        if not shutil.which("sbatch"):
            raise UsageError("there is no sbatch on PATH; --job and 'bt jobs' need Slurm")
        self._settings = settings
        patterns = (*_PASSED_ON, *settings.keep_env)
        self._environ = {
            name: value
            for name, value in settings.environ.items()
            if any(fnmatch.fnmatchcase(name, each) for each in patterns) and not is_secret_name(name)
        }

    def submit(
        self, name: str, comment: str, output: str, command: Sequence[str], after: Sequence[str], where: Sequence[str]
    ) -> str:
        settings = self._settings
        wanted = {
            "cpus-per-task": settings.job_cores,
            "time": settings.job_max_walltime and settings.job_max_walltime * 60,
            "partition": None if where else settings.job_partition,
            "account": settings.job_account,
            "gres": settings.job_gpus and f"gpu:{settings.job_gpus}",
            "dependency": after and f"afterok:{':'.join(after)}",
        }
        options = [f"--job-name={name}", f"--comment={comment}", f"--output={output.replace('%', '%%')}", *where]
        options += [f"--{option}={value}" for option, value in wanted.items() if value]
        # A job whose parent failed would wait for ever, and one that lost its node would start again unseen.
        fixed = ["--parsable", "--nodes=1", "--ntasks=1", "--export=ALL", "--kill-on-invalid-dep=yes", "--no-requeue"]
        return self._run("sbatch", *fixed, *options, *command).split()[-1].partition(";")[0]

    def queue(self) -> dict[str, Queued]:
        """All of this user's jobs, in one query. Those that ended stay in it for some minutes."""
        lines = self._run(
            "squeue", "--me", "--all", "--noheader", "--states=all", "--format=%i|%T|%N|%r|%k"
        ).splitlines()
        return {id: Queued(*rest) for id, *rest in (line.split("|", 4) for line in lines) if len(rest) == 4}

    def cancel(self, ids: Iterable[str]) -> None:
        if ids := list(ids):
            self._run("scancel", "--quiet", *ids)

    def places(self, names: Sequence[str]) -> Mapping[str, list[str]]:
        """sbatch's options for each partition or node."""
        pairs = [
            line.split() for line in self._run("sinfo", "--all", "--noheader", "--Node", "--format=%N %R").splitlines()
        ]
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

    def _run(self, *command: str) -> str:
        done = subprocess.run(command, env=self._environ, stdin=subprocess.DEVNULL, capture_output=True)
        if done.returncode:
            raise SurroundingsError(f"{command[0]} refused: {' '.join(done.stderr.decode(errors='replace').split())}")
        return done.stdout.decode(errors="replace")
