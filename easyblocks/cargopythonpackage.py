from collections.abc import Iterable

from buildtool.build.api import Build, Outline, Recipe
from easyblocks.cargo import Cargo
from easyblocks.pythonpackage import PythonPackage


class CargoPythonPackage(Cargo, PythonPackage):
    """A Python package with Rust in it."""

    tests_by_default = False
    compile = PythonPackage.compile
    test = PythonPackage.test
    install = PythonPackage.install
    sanity_paths = PythonPackage.sanity_paths

    def tools(self, recipe: Recipe) -> Iterable[str]:
        # In a bundle, most packages are pure Python, and the bundle asks for cargo itself.
        return [*PythonPackage.tools(self, recipe), *(Cargo.tools(self, recipe) if recipe["crates"] else ())]

    def outline(self, build: Build) -> Outline | None:
        """Those without Rust, as most in a bundle are, are Python packages like any other."""
        if build["crates"] or any(build.source_dir.rglob("Cargo.toml")):
            return None
        return PythonPackage.outline(self, build)

    def configure(self, build: Build) -> None:
        Cargo.configure(self, build)
        PythonPackage.configure(self, build)
