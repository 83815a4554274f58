"""Facts about easyblocks that the registry needs before it has found one, or when bt lacks it."""

USUAL_EASYBLOCK = "ConfigureMake"
"""The example in the hint for a recipe that names no easyblock."""

EXTENSIONS_WITH_OWN_EASYBLOCK = {
    **dict.fromkeys(("cryptography", "netcdf4-python", "nose", "numexpr", "numpy", "pybind11"), "Python"),
    **dict.fromkeys(("scipy", "sympy", "TensorFlow", "torchvision"), "Python"),
    **dict.fromkeys(("reticulate", "Rmpi", "Rserve", "XML"), "R"),
}
"""The extensions that are built with `EB_<name>`, each with its language.

The generic easyblock would give another result than EasyBuild does, so one whose easyblock is missing is refused.
"""

SOURCES_READ_LIKE = {
    "CargoMesonNinja": "Cargo",
    **dict.fromkeys(
        ("ConfigureMakePythonPackage", "EB_numpy", "EB_sympy", "EB_TensorRT", "EB_wxPython"), "PythonPackage"
    ),
}
"""Easyblocks that bt lacks, each with one that names its sources in the same way, so that they can be fetched."""

NAMES_OF_ARCHITECTURES = {
    "EB_code_minus_server": ("mapped_arch", {"x86_64": "amd64", "aarch64": "arm64"}),
    "EB_cuDNN": ("cudnnarch", {"aarch64": "sbsa"}),
    "EB_ORCA": ("orcaarch", {"x86_64": "x86-64"}),
    "EB_VSCode": ("mapped_arch", {"x86_64": "x64", "aarch64": "arm64"}),
}
"""Easyblocks that bt lacks, each with the template that its sources' names have, and the vendor's own words for it."""
