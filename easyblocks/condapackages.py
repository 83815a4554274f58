from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

from buildtool.build.api import TEXTS, Build, EasyBlock, Parameter, Recipe, Source

_KINDS = (".conda", ".tar.bz2")


class CondaPackages(EasyBlock):
    """Install the conda packages that are its sources. Nothing is solved, and none of their scripts run."""

    parameters: ClassVar = {
        "programs": Parameter(
            TEXTS, (), "Keep the packages under conda/, and offer just these of their programs, not their libraries."
        )
    }
    prebuilt = True

    def problems(self, recipe: Recipe) -> Iterable[tuple[str, ...]]:
        for source in recipe.sources:
            if not source.filename.endswith(_KINDS):
                yield "sources", f"{source.filename} is not a conda package"

    def extract(self, build: Build, source: Source) -> None:
        build.copy(build.file(source), build.build_dir / source.filename)  # rattler goes by the real file's name.

    def install(self, build: Build) -> None:
        import asyncio

        import rattler

        top = build.prefix / "conda" if build["programs"] else build.prefix

        async def link() -> None:
            records = [
                await rattler.RepoDataRecord.from_package_archive(build.build_dir / each.filename)
                for each in build.recipe.sources
            ]
            cache = build.build_dir / "packages"
            await rattler.install(records, top, cache, execute_link_scripts=False, show_progress=False)

        asyncio.run(link())
        (top / "CACHEDIR.TAG").unlink(missing_ok=True)  # It tells backups to leave the prefix out.
        for program in build["programs"]:
            (build.prefix / "bin").mkdir(exist_ok=True)
            (build.prefix / "bin" / program).symlink_to(f"../conda/bin/{program}")

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        return {"files": [f"bin/{each}" for each in build["programs"]], "dirs": [("conda-meta", "conda/conda-meta")]}
