"""The toolchain options of a recipe, and the flags that they become with a given compiler."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from buildtool.recipes.recipe import Recipe
from buildtool.toolchains.table import Compiler, toolchain_row

Options = Mapping[str, Any]
"""A recipe's `toolchainopts`."""

_LEVELS = ("noopt", "lowopt", "defaultopt", "opt")
"""The options for the optimization levels 0 to 3."""
_PRECISIONS = ("strict", "precise", "loose", "veryloose")
_SWITCHES = ("debug", "ieee", "verbose", "pic", "shared", "static", "unroll")
_FORTRAN_SWITCHES = ("i8", "r8", "f2c")
_C_VARIABLES = ("CFLAGS", "CXXFLAGS")
_FLAG_VARIABLES = (*_C_VARIABLES, "FFLAGS", "F90FLAGS", "FCFLAGS")

COMPILER_OPTIONS = (
    *_LEVELS,
    *_PRECISIONS,
    *_SWITCHES,
    *_FORTRAN_SWITCHES,
    "cstd",
    "defaultprec",
    "openmp",
    "vectorize",
)
"""The options that every compiler's row has flags for."""
TOOLCHAIN_OPTIONS = (
    *COMPILER_OPTIONS,
    *(f"extra_{variable.lower()}" for variable in _FLAG_VARIABLES),
    *("optarch", "rpath", "usempi"),
)
"""All the options that bt implements."""


def optimization_level(options: Options) -> int:
    """The level from 0 to 3. Of several that are asked for, the lowest counts."""
    return _LEVELS.index(_first_set(options, _LEVELS, "defaultopt"))


def precision(options: Options) -> str:
    """The name of the floating-point option that counts, which is the strictest one that is set."""
    return _first_set(options, _PRECISIONS, "defaultprec")


def flag_variables(compiler: Compiler, options: Options, optarch: str | None) -> dict[str, str]:
    """`CFLAGS` and its like for each language, with `OPTFLAGS` and `PRECFLAGS`, which are parts of them."""
    optimization = _joined(
        compiler.flags[_LEVELS[optimization_level(options)]],
        _vectorize_flags(compiler, options),
        _flags_of(compiler, options, ["openmp"]),
        architecture_flags(compiler, options, optarch),
    )
    floating_point = _supported(compiler, compiler.flags[precision(options)])
    common = _joined(optimization, floating_point, _flags_of(compiler, options, _SWITCHES))
    c_only = compiler.flags["cstd"].format(options["cstd"]) if options.get("cstd") else ""
    fortran_only = _flags_of(compiler, options, _FORTRAN_SWITCHES)
    variables = {"OPTFLAGS": optimization, "PRECFLAGS": floating_point}
    for name in _FLAG_VARIABLES:
        variables[name] = _joined(common, c_only if name in _C_VARIABLES else fortran_only, _extra_flags(options, name))
    return variables


def architecture_flags(compiler: Compiler, options: Options, optarch: str | None) -> str:
    """The flags that choose the CPU. A recipe's own flags take precedence over the `optarch` setting."""
    wanted = options.get("optarch", True)
    if isinstance(wanted, str):
        return wanted if wanted.startswith("-") else f"-{wanted}"
    if optarch == "GENERIC":
        return _for_this_architecture(compiler.generic_flags)
    if not wanted:
        return ""
    return optarch or _for_this_architecture(compiler.native_flags)


def cpu_flags(recipe: Recipe, optarch: str | None) -> str:
    """The flags that say which CPU a recipe is built for. Receipts store them, and cache keys are made from them."""
    compiler = toolchain_row(recipe.toolchain.name).compiler
    return cpu_flags_by_language(compiler, recipe["toolchainopts"], optarch) if compiler else ""


def cpu_flags_by_language(compiler: Compiler, options: Options, optarch: str | None) -> str:
    """The architecture flags and the `-m` flags of `extra_cflags` and its like, in a line per language that differs."""
    common, lines = architecture_flags(compiler, options, optarch), []
    for name in _FLAG_VARIABLES:
        extra = [flag for flag in _extra_flags(options, name).split() if flag.startswith("-m")]
        lines.append(" ".join([common, *extra]))
    return "\n".join(dict.fromkeys(lines))


def _vectorize_flags(compiler: Compiler, options: Options) -> str:
    """Unless the recipe decides, only the default level gets the flag, as in EasyBuild."""
    if (wanted := options.get("vectorize")) is not None:
        return compiler.flags["vectorize"] if wanted else compiler.no_vectorize_flags
    return compiler.flags["vectorize"] if _LEVELS[optimization_level(options)] == "defaultopt" else ""


def _first_set(options: Options, names: Iterable[str], default: str) -> str:
    return next((name for name in names if options.get(name)), default)


def _flags_of(compiler: Compiler, options: Options, names: Iterable[str]) -> str:
    return _supported(compiler, _joined(*(compiler.flags[name] for name in names if options.get(name))))


def _supported(compiler: Compiler, flags: str) -> str:
    if os.uname().machine == "x86_64":
        return flags
    return " ".join(flag for flag in flags.split() if flag not in compiler.x86_only_flags)


def _for_this_architecture(flags: Mapping[str, str]) -> str:
    return flags.get(os.uname().machine, flags["other"])


def _extra_flags(options: Options, variable: str) -> str:
    return str(options.get(f"extra_{variable.lower()}") or "")


def _joined(*flags: str) -> str:
    return " ".join(filter(None, flags))
