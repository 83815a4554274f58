import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, ClassVar

from buildtool.build.api import LIST, PYPI_SOURCE, TEXTS, Build, Parameter, Recipe, Source
from easyblocks.pythonpackage import PythonPackage


def _wheel_as_source(entry: Any) -> dict[str, Any] | None:
    match entry:
        case (str(name), checksum) if name.endswith(".whl"):
            if not name.endswith(("-any.whl", f"_{os.uname().machine}.whl")):
                return None
            index = PYPI_SOURCE % {"name": name.partition("-")[0]}
            return {"filename": name, "source_urls": [index], "checksum": checksum}
    raise ValueError("it takes wheels with their checksums, and 'bt checksums --force' writes the list")


class PythonWheels(PythonPackage):
    """Install a pinned list of wheels, side by side."""

    parameters: ClassVar = {
        "requirements": Parameter(TEXTS, (), "What `bt checksums` has pip find the wheels for.", affects_install=False),
        "wheels": Parameter(
            LIST,
            (),
            "Each as `(file, checksum)`. Those of other architectures are passed over.",
            as_source=_wheel_as_source,
            resolved_from="requirements",
        ),
    }
    prebuilt = True

    def problems(self, recipe: Recipe) -> Iterable[tuple[str, ...]]:
        if not recipe.sources:
            yield "requirements", f"there are no wheels to install; write them with: bt checksums {recipe.path}"
            return
        advice = f"pin them anew with: bt checksums --force {recipe.path}"
        if recipe.tried_from:
            advice = "write the new version into a copy of the recipe, and run on that: bt checksums --force"
        for mismatch in _unmet_requirements(recipe):
            yield "requirements", f"{mismatch}; {advice}"

    def extract(self, build: Build, source: Source) -> None:
        pass

    def install(self, build: Build) -> None:
        from concurrent.futures import ThreadPoolExecutor

        import installer

        from easyblocks.support.python.wheel import Destination, open_wheel

        site = build.prefix / build.fill("lib/python%(pyshortver)s/site-packages")
        scheme = {"purelib": site, "platlib": site, "scripts": build.prefix / "bin", "data": build.prefix}
        places = {name: str(path) for name, path in {**scheme, "headers": build.prefix / "include"}.items()}

        def install(path: Path) -> None:
            with open_wheel(path) as wheel:
                installer.install(wheel, Destination(places, "/usr/bin/python", "posix"), {"INSTALLER": b"bt\n"})

        wheels = sorted(map(build.file, build.recipe.sources), key=lambda path: -path.stat().st_size)
        with build.jobs() as jobs, ThreadPoolExecutor(jobs) as pool:
            list(pool.map(install, wheels))
        build.run(f"python -m compileall -q -j %(parallel)s {site}", check=False)  # Some hold samples of bad code.


def _unmet_requirements(recipe: Recipe) -> Iterator[str]:
    if not recipe["requirements"]:
        return
    from packaging.requirements import InvalidRequirement, Requirement
    from packaging.utils import InvalidWheelFilename, canonicalize_name, parse_wheel_filename
    from packaging.version import InvalidVersion

    pinned = []
    for source in recipe.sources:
        try:
            pinned.append(parse_wheel_filename(Path(source.filename).name)[:2])
        except (InvalidWheelFilename, InvalidVersion):
            yield f"{source.filename} is not the name of a wheel"
    for text in recipe["requirements"]:
        try:
            requirement = Requirement(text)
        except InvalidRequirement:  # pip also takes a path or an address, which names no version to compare.
            continue
        if requirement.marker and not requirement.marker.evaluate():  # pip passed over it too, in bt's own Python.
            continue
        versions = [version for name, version in pinned if name == canonicalize_name(requirement.name)]
        if not versions:
            yield f"'wheels' has none for the requirement {text}"
        for version in versions:
            if not requirement.specifier.contains(version, prereleases=True):
                yield f"'wheels' has {requirement.name} {version}, which does not meet the requirement {text}"
