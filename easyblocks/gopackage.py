import shlex
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from buildtool.build.api import TEXT, TEXTS, Build, BuildError, EasyBlock, Parameter, Recipe, list_of


class GoPackage(EasyBlock):
    """Install with `go install`. Go itself downloads the modules that the source does not bring, and checks them."""

    parameters: ClassVar = {
        "modulename": Parameter(TEXT, None, "The module's name, for a source without go.mod."),
        "forced_deps": Parameter(list_of("a list of (module, version)", TEXTS), (), "Versions for such a source."),
    }

    def tools(self, recipe: Recipe) -> Iterable[str]:
        return ["go"]

    def configure(self, build: Build) -> None:
        build.env |= {"GOBIN": f"{build.prefix}/bin", "GO111MODULE": "on", "GOTOOLCHAIN": "local"}
        build.env["GOPATH"] = str(build.build_dir)
        if not (build.cwd / "go.mod").exists():
            if not build["modulename"]:
                raise BuildError(build.recipe.describe("easyblock", f"{build.cwd} has no go.mod", "set 'modulename'"))
            build.run(f"go mod init {shlex.quote(build['modulename'])}")
            for module, version in build["forced_deps"]:
                build.run(f"go get {shlex.quote(f'{module}@{version}')}")
            build.run("go mod tidy")

    def install(self, build: Build) -> None:
        build.run("go install -v -p %(parallel)s", step="install")

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        return {"files": [f"bin/{build.recipe.name.lower()}"]}

    def sanity_commands(self, build: Build) -> Iterable[str]:
        return [] if build["sanity_check_paths"] else [f"{build.recipe.name.lower()} --help"]
