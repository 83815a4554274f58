"""Choose the client for the forge that the settings name."""

from collections.abc import Callable

from buildtool.forge.client import Forge
from buildtool.forge.gitea import Gitea
from buildtool.forge.github import GitHub
from buildtool.settings.values import Settings

_FORGES: dict[str, type[Forge]] = {"/api/v1": Gitea, "/api/v3": GitHub}
"""Each kind of forge, by how the address of its API ends. Any other address is taken to be GitHub's."""


def connect(settings: Settings, say: Callable[[str], None]) -> Forge:
    """The client for github-api-url. It has sent no request yet."""
    kind = next((kind for ending, kind in _FORGES.items() if settings.github_api_url.endswith(ending)), GitHub)
    return kind(settings, say)
