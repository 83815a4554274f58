"""What this machine's kernel offers for a sandbox. It is found by trying, once in a run."""

import functools

from buildtool.base.errors import Error
from buildtool.process import sandbox
from buildtool.process.confinement.landlock import usable_version
from buildtool.process.confinement.policy import Means, Policy


@functools.cache
def namespace_obstacle(*, isolated: bool) -> str:
    """Why namespaces cannot confine a child, or isolate it; empty if they can."""
    with sandbox.temporary_directory() as temporary:
        policy = Policy("namespaces", temporary, isolated=isolated, network=not isolated)
        try:
            sandbox.run(policy, lambda parent: None, type(None), sandbox.Ties())
        except Error as error:
            return str(error).partition("set up: ")[2] or str(error)
    return ""


def best_means(*, with_namespaces: bool) -> Means:
    if with_namespaces and not namespace_obstacle(isolated=False):
        return "namespaces"
    return "landlock" if usable_version() else "nothing"
