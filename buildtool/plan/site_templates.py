"""The templates whose values come from the settings."""

from collections.abc import Sequence

from buildtool.recipes.recipe import Recipe
from buildtool.recipes.templates import cuda_templates
from buildtool.settings.values import Settings


def declared_capabilities(recipe: Recipe, settings: Settings) -> Sequence[str]:
    own = recipe["cuda_compute_capabilities"]
    return settings.cuda_compute_capabilities or (own.split(",") if isinstance(own, str) else tuple(own))


def site_templates(recipe: Recipe, settings: Settings, detected: Sequence[str] = ()) -> dict[str, str]:
    return {
        **cuda_templates(declared_capabilities(recipe, settings) or detected),
        "mpi_cmd_prefix": "mpirun -n 1",
        "rpath_enabled": str(settings.rpath).lower(),
    }
