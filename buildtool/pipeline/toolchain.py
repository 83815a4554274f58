"""All that the pipeline asks of `toolchains/`."""

from collections.abc import Mapping

from buildtool.pipeline.build_spec import BuildSpec
from buildtool.recipes.names import variable_name
from buildtool.toolchains.cpu_target import cpu_target, is_for_this_cpu
from buildtool.toolchains.variables import BUILDABLE, cpu_flags, toolchain_variables


def variables_of(spec: BuildSpec, env: Mapping[str, str]) -> dict[str, str]:
    """The compilers and their flags. `env` has the dependencies loaded."""
    recipe = spec.recipe
    if recipe.toolchain.name not in BUILDABLE:
        return {"CC": "gcc", "CXX": "g++"}
    roots = dict.fromkeys(env.get(f"EBROOT{variable_name(name)}", "/usr") for name in spec.searched)
    roots.pop("/usr", None)  # Naming the system's directories would put them before the other dependencies'.
    return toolchain_variables(recipe.toolchain.name, recipe["toolchainopts"], spec.site.optarch, env, roots)


def cpu_target_of(spec: BuildSpec) -> str:
    return cpu_target(cpu_flags(spec.recipe, spec.site.optarch))


def builds_for_this_cpu(variables: Mapping[str, str]) -> bool:
    return is_for_this_cpu(variables.get("OPTFLAGS", ""))
