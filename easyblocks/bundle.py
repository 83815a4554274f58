from collections.abc import Mapping
from typing import Any, ClassVar

from buildtool.build.api import UNIMPLEMENTED, Build, EasyBlock


class Bundle(EasyBlock):
    """A module that loads its dependencies."""

    parameters: ClassVar = dict.fromkeys(
        (
            *("altroot", "altversion", "components", "default_component_specs", "default_easyblock"),
            *("sanity_check_all_components", "sanity_check_components"),
        ),
        UNIMPLEMENTED,
    )

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        return {}
