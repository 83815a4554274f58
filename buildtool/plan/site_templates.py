"""The templates whose values come from the settings and the toolchain."""

from collections.abc import Sequence

from buildtool.recipes.recipe import Recipe
from buildtool.recipes.templates import cuda_templates
from buildtool.settings.values import Settings
from buildtool.toolchains.table import Mpi, toolchain_row


def declared_capabilities(recipe: Recipe, settings: Settings) -> Sequence[str]:
    """The CUDA compute capabilities that the settings name, or else those of the recipe."""
    own = recipe["cuda_compute_capabilities"]
    return settings.cuda_compute_capabilities or (own.split(",") if isinstance(own, str) else tuple(own))


def site_templates(recipe: Recipe, settings: Settings, detected: Sequence[str] = ()) -> dict[str, str]:
    """The templates' values. `detected` are the compute capabilities to use where none are declared."""
    mpi = toolchain_row(recipe.toolchain.name).mpi
    launcher = mpi.launcher if mpi else Mpi.launcher
    return {
        **cuda_templates(declared_capabilities(recipe, settings) or detected),
        "mpi_cmd_prefix": launcher.format(ranks=1),
        "rpath_enabled": str(settings.rpath).lower(),
    }
