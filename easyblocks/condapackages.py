from collections.abc import Iterable, Mapping
from typing import Any

from buildtool.build.api import Build, EasyBlock, Recipe, Source

_KINDS = (".conda", ".tar.bz2")


class CondaPackages(EasyBlock):
    """Install the conda packages that are its sources. Nothing is solved, and none of their scripts run."""

    prebuilt = True

    def problems(self, recipe: Recipe) -> Iterable[tuple[str, str]]:
        for source in recipe.sources:
            if not source.filename.endswith(_KINDS):
                yield "sources", f"{source.filename} is not a conda package"

    def extract(self, build: Build, source: Source) -> None:
        build.copy(build.file(source), build.build_dir / source.filename)  # rattler goes by the real file's name.

    def install(self, build: Build) -> None:
        import asyncio

        import rattler

        async def link() -> None:
            records = [
                await rattler.RepoDataRecord.from_package_archive(build.build_dir / each.filename)
                for each in build.recipe.sources
            ]
            cache = build.build_dir / "packages"
            await rattler.install(records, build.prefix, cache, execute_link_scripts=False, show_progress=False)

        asyncio.run(link())
        (build.prefix / "CACHEDIR.TAG").unlink(missing_ok=True)  # It tells backups to leave the prefix out.

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        return {"dirs": ["conda-meta"]}
