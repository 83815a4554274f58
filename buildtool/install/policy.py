"""The sandbox's policy for one package's job."""

import contextlib
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from buildtool.base.errors import UsageError
from buildtool.base.json_record import Stored
from buildtool.base.redaction import Secrets
from buildtool.install.job import Job
from buildtool.install.readable import all_it_needs, users_places
from buildtool.pipeline.build_directory import MARK
from buildtool.pipeline.build_spec import BuildSpec
from buildtool.process import kernel
from buildtool.process.confinement.policy import Means, Policy, real
from buildtool.process.sandbox import temporary_directory
from buildtool.settings.values import Settings


class Reach(Stored):
    """What one build is given. Its directory's mark keeps this, so that `bt shell` can open the same sandbox."""

    FORMAT = 1

    pull_request: str = ""
    readable: tuple[str, ...] = ()
    protected: tuple[str, ...] = ()
    """Paths that stay read-only even below a path of `sandbox-allow`."""
    ccache: str = ""


def read_reach(work: Path) -> Reach:
    """The mark is empty where an earlier release built, or where the build ended before its first step."""
    return Reach.read(work / MARK) if (work / MARK).stat().st_size else Reach()


def means_for(settings: Settings, pull_request: str) -> Means:
    """The best that the kernel and the settings allow. A pull request's build is refused where that is too little."""
    if not (pull_request and settings.sandbox):
        return kernel.best_means(with_namespaces=settings.mount_namespace)
    if obstacle := kernel.namespace_obstacle(isolated=True):
        raise UsageError(
            f"the commands of pull request {pull_request} cannot be kept from your files and token here, so none "
            f"was run. That needs user, mount, process and network namespaces, and this kernel says: {obstacle}.\n"
            "Use a node that allows them; or read the pull request, and add --disable-sandbox to run it as you."
        )
    return "namespaces"


@contextlib.contextmanager
def policy_for(job: Job, spec: BuildSpec, means: Means) -> Iterator[Policy]:
    """The policy under which a job's prefix is not written. It lasts as long as its temporary directory."""
    throwaway = [job.layout.throwaway_root / "software"] if job.layout.throwaway else []
    protected = [job.layout.software, *throwaway, *([spec.ccache / "bin"] if spec.ccache else [])]
    readable = all_it_needs(job, spec)
    if not job.pull_request:
        readable += _named_by_the_user(job.settings, spec)
    reach = Reach(job.pull_request, _texts(readable), _texts(protected), str(spec.ccache or ""))
    (spec.work / MARK).write_text(reach.to_json(indent=None))
    with temporary_directory(job.settings.environ.get("TMPDIR")) as temporary:
        yield policy_of(job.settings, reach, spec.work, temporary, means)


def policy_of(settings: Settings, reach: Reach, work: Path, temporary: Path, means: Means) -> Policy:
    is_isolated = bool(reach.pull_request) and settings.sandbox
    writable = (work, *settings.sandbox_allow, *map(Path, filter(None, [reach.ccache])))
    readable = list(map(Path, reach.readable))
    if not is_isolated:  # It sees them anyway, and naming them would take back what sandbox-allow gives.
        open_places = set(map(real, writable))
        readable = [path for path in readable if open_places.isdisjoint(real(path).parents)]
    return Policy(
        means=means,
        temporary=temporary,
        confined=settings.sandbox and means != "nothing",
        writable=writable,
        readable=(*readable, *map(Path, reach.protected), work / MARK),
        hidden=(settings.token_file, *(users_places(settings) if is_isolated else ())),
        isolated=is_isolated,
        network=settings.allow_network or not is_isolated,
    )


def variables_under(policy: Policy, kept: Mapping[str, str], secrets: Secrets) -> dict[str, str]:
    """The user's variables that a child gets. An isolated one gets none that holds a secret."""
    given = {name: value for name, value in kept.items() if not policy.isolated or secrets.mask(value) == value}
    return given | {"TMPDIR": str(policy.temporary)}


def _named_by_the_user(settings: Settings, spec: BuildSpec) -> list[Path]:
    """The places that a site's own build must still see if they are in /tmp, which the sandbox replaces."""
    values = (settings.host_path, os.path.expanduser("~"), *settings.kept_env.values())
    named = [Path(entry) for value in values for entry in value.split(":") if entry.startswith("/")]
    return [*named, settings.prefix, *settings.sourcepath, spec.recipe.path.parent]


def _texts(paths: list[Path]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(map(os.path.abspath, paths)))
