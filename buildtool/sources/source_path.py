"""The source path: where sources are looked for first, and where fetched ones are kept."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from buildtool.base.files import write_whole
from buildtool.recipes.inputs import Source
from buildtool.recipes.search_path import collection_of, folders, letter


def by_checksum(checksum: str) -> str:
    return f"by-checksum/{checksum[:2]}/{checksum}"


def by_name(source: Source) -> str:
    return f"{letter(source.package)}/{source.package}/{source.filename}"


def by_commit(source: Source) -> str:
    import hashlib

    key = ascii((tuple(source.git or ()), source.filename)) + (" with LFS" if source.with_lfs else "")
    return f"by-commit/{hashlib.sha256(key.encode()).hexdigest()}"


def names_of(source: Source) -> list[str]:
    """The relative paths under which a source path or a mirror may have the file."""
    if source.git and not source.checksums:  # A name alone says nothing about the commit that a file was made from.
        return [by_commit(source)]
    named = [os.path.normpath(f"{folder}/{source.filename}") for folder in _folders_of(source)]
    return [*dict.fromkeys(named), *map(by_checksum, source.checksums)]


def _folders_of(source: Source) -> Sequence[str]:
    """The package's own folders, and those where EasyBuild keeps crates and the files of extensions."""
    if source.crate and not source.git:
        from buildtool.sources.crates import registry_name

        return [*folders(source.package), *folders(registry_name())]
    below = ("", "/extensions", "/packages") if source.of_extension else ("",)
    return [folder + each for folder in folders(source.package) for each in below]


def beside_recipe(source: Source, recipe: Path, collections: Sequence[Path]) -> Path | None:
    """A file that is kept with the recipes, as patches are."""
    folder, name = os.path.split(recipe)
    # With `alt_location`, the other package's file counts, even if the recipe's folder has one of that name.
    if not name.startswith(f"{source.package}-") and os.path.isfile(
        filed := f"{collection_of(recipe)}/{by_name(source)}"
    ):
        return Path(filed)
    if os.path.isfile(nearest := os.path.join(folder, source.filename)):
        return Path(nearest)
    tops = (collection_of(recipe), *collections)
    paths = (f"{top}/{folder}/{source.filename}" for top in tops for folder in _folders_of(source))
    return next((Path(path) for path in paths if os.path.isfile(path)), None)


def in_source_path(source: Source, sourcepath: Sequence[Path]) -> Iterator[Path]:
    return (top / name for top in sourcepath for name in names_of(source) if (top / name).is_file())


def known_as(path: Path) -> str:
    """The name that a file under its checksum was first fetched by."""
    note = path.with_suffix(".name")
    return note.read_text(errors="replace") if path.parent.parent.name == "by-checksum" and note.is_file() else ""


def keep(draft: Path, checksum: str, source: Source, top: Path, other_name: str = "") -> Path:
    """Store a verified file under its checksum. The recipe's name for it becomes a link, if that is free and right."""
    kept = top / by_checksum(checksum)
    kept.parent.mkdir(parents=True, exist_ok=True)
    draft.replace(kept)
    if not known_as(kept):
        write_whole(kept.with_suffix(".name"), other_name or source.filename)
    links = [by_commit(source)] if source.git and not source.checksums else []
    is_first_choice = not source.checksums or source.checksums[0] == checksum
    if is_first_choice and not other_name:
        links.append(by_name(source))
    for link in (top / name for name in links):
        with contextlib.suppress(FileExistsError):
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(os.path.relpath(kept.resolve(), link.parent.resolve()))
    return kept
