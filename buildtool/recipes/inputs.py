"""The files that a recipe builds from: sources and patches, with their checksums."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from typing import Any, NamedTuple

from buildtool.base.diagnostics import Invalid
from buildtool.recipes import value_types
from buildtool.recipes.parameters import Parameter

GIT_LFS = "git-lfs"
"""The one package of `source_deps` that a fetch can use. It runs no other program that a recipe chooses."""

_SOURCE_KEYS = ("filename", "download_filename", "source_urls", "extract_cmd", "git_config", "alt_location")
_PATCH_KEYS = ("name", "level", "sourcepath", "copy", "alt_location", "opts")
_GIT_KEYS = {
    **dict.fromkeys(("url", "repo_name", "commit", "tag", "clone_into"), value_types.TEXT),
    **dict.fromkeys(("recursive", "keep_git_dir"), value_types.ANYTHING),
    **dict.fromkeys(("recurse_submodules", "extra_config_params"), value_types.TEXTS),
}
_FILE_NAME = value_types.Shape(
    "a file name, or a relative path without '..'",
    lambda name: value_types.TEXT.accepts(name) and bool(name) and name[0] != "/" and ".." not in name.split("/"),
)
_OTHER_CHECKSUMS = ("md5", "sha1", "sha512", "adler32", "crc32", "size")


class GitSource(NamedTuple):
    url: str
    repo_name: str
    commit: str = ""
    tag: str = ""
    clone_into: str = ""
    recursive: bool = False
    keep_git_dir: bool = False
    recurse_submodules: tuple[str, ...] = ()
    extra_config_params: tuple[str, ...] = ()


class Source(NamedTuple):
    """A file that a build needs. Any origin that has a file with one of the checksums will do."""

    filename: str
    package: str
    """The name that source paths and recipe collections file it under."""
    checksums: tuple[str, ...] = ()
    """The accepted SHA-256 sums: first that of the upstream file, then those of repacked copies."""
    urls: tuple[str, ...] = ()
    git: GitSource | None = None
    extract_cmd: str = ""
    crate: tuple[str, ...] = ()
    """The name and version, if it is a Rust crate."""
    is_address: bool = False
    download_filename: str = ""
    """Its name on a server, if that is another."""
    of_extension: bool = False
    """Whether it belongs to an extension. EasyBuild files those in a folder of their own."""
    with_lfs: bool = False
    """Whether a git source has its large files, rather than the pointers to them."""

    @property
    def as_written(self) -> str:
        """The file's name, or its whole address if the recipe gives that instead."""
        return self.urls[0] if self.is_address else self.filename

    @property
    def pinned(self) -> bool:
        return bool(self.checksums or (self.git and self.git.commit))


class Patch(NamedTuple):
    source: Source
    level: int | None = None
    directory: str = ""
    copy: bool = False
    """Whether the file is copied into `directory` instead of being applied."""
    after_install: bool = False
    options: str = ""


def read_inputs(
    value_of: Callable[[str], Any],
    package: str,
    source_lists: Mapping[str, Parameter],
    at: Callable[[str], AbstractContextManager[object]],
) -> tuple[tuple[Source, ...], tuple[Patch, ...]]:
    """The sources and patches of a recipe, a component or an extension.

    `source_lists` are the easyblock's own parameters that name sources. `at` is entered while a parameter is read, to
    place its errors.
    """

    def each(parameter: str, read: Callable[[Any], Any]) -> list[Any]:
        if not (entries := value_of(parameter)):
            return []
        with at(parameter):
            return list(map(read, value_types.LIST.check(f"'{parameter}'", entries)))

    urls = each("source_urls", _read_url)
    sources = each("sources", lambda entry: _read_source(entry, package, urls))
    sources += each("data_sources", lambda entry: _read_source(entry, package, urls))
    if GIT_LFS in each("source_deps", _read_source_dependency):
        sources = [source._replace(with_lfs=bool(source.git)) for source in sources]
    with_own_checksum = []  # These take no position in `checksums`.
    for name, parameter in source_lists.items():
        for spec in filter(None, each(name, partial(_ask_easyblock, name, parameter))):
            with at(name):
                source = _read_declared(spec, package)
            if "checksum" in spec:
                with_own_checksum.append(source)
            else:
                sources.append(source)
    patches = each("patches", lambda entry: _read_patch(entry, package, urls))
    patches += each("postinstallpatches", lambda entry: _read_patch(entry, package, urls)._replace(after_install=True))
    checksums = each("checksums", lambda entry: entry)
    with at("checksums"):
        pinned, patched = _pinned(sources, patches, checksums)
    return (*pinned, *with_own_checksum), patched


def _read_url(entry: Any) -> str:
    """An address with `{}` where the file's name goes."""
    match entry:
        case str(base) if base.endswith("="):  # As in download.php?file=
            return f"{base.lstrip()}{{}}"
        case str(base):
            return f"{base.strip().rstrip('/')}/{{}}"
        case (str(base), str(tail)):
            return f"{base.strip().rstrip('/')}/{{}}/{tail}"
    raise Invalid(f"{value_types.brief(entry)} is not an address")


def _read_source_dependency(entry: Any) -> str:
    match entry:
        case (str(name), *_):
            return name
    raise Invalid(f"{value_types.brief(entry)} is not an entry of 'source_deps'", "write ('name', 'version')")


def _ask_easyblock(name: str, parameter: Parameter, entry: Any) -> dict[str, Any] | None:
    assert parameter.as_source
    try:
        return parameter.as_source(entry)
    except Exception as error:  # It may be a site's code.
        hint = str(error) if isinstance(error, ValueError) else f"its easyblock raised {error!r}"
        raise Invalid(f"{value_types.brief(entry)} is not an entry of '{name}'", hint) from None


def _read_declared(spec: dict[str, Any], package: str) -> Source:
    """A source that an easyblock made from an entry of its own parameter."""
    spec = dict(value_types.DICTIONARY.check("what the easyblock makes of an entry", spec))
    checksum = spec.pop("checksum", None)
    crate = tuple(value_types.PATH_PART.check("a crate's name or version", each) for each in spec.pop("crate", ()))
    source = _read_source(spec, package, [])
    return source._replace(checksums=read_checksums(checksum, source.filename), crate=crate)


def _source(spec: dict[str, Any], filename: Any, package: str, urls: list[str]) -> Source:
    _FILE_NAME.check("a source or patch", filename)
    remote = value_types.TEXT.check("'download_filename'", spec.get("download_filename") or filename)
    package = _FILE_NAME.check("'alt_location'", spec.get("alt_location") or package)
    if "://" in filename:
        return Source(
            _FILE_NAME.check("the end of an address", filename.rpartition("/")[2]),
            package,
            urls=(filename,),
            is_address=True,
        )
    own = spec.get("source_urls") or ()
    own = list(map(_read_url, [own] if isinstance(own, str) else value_types.LIST.check("'source_urls'", own)))
    addresses = tuple(dict.fromkeys(url.replace("{}", remote, 1) for url in own + urls))
    return Source(filename, package, urls=addresses, download_filename="" if remote == filename else remote)


def _read_source(entry: Any, package: str, urls: list[str]) -> Source:
    spec = entry if isinstance(entry, dict) else {"filename": entry}
    value_types.check_keys("a source", spec, _SOURCE_KEYS)
    source = _source(spec, spec.get("filename"), package, urls)
    if len(spec) == 1:
        return source
    return source._replace(
        git=_read_git(spec["git_config"]) if spec.get("git_config") else None,
        extract_cmd=value_types.TEXT.check("'extract_cmd'", spec.get("extract_cmd") or ""),
    )


def _read_git(config: Any) -> GitSource:
    value_types.check_keys("'git_config'", value_types.DICTIONARY.check("'git_config'", config), _GIT_KEYS)
    given = {key: _GIT_KEYS[key].check(f"'{key}'", value) for key, value in config.items() if value}
    if not ("url" in given and "repo_name" in given and given.keys() & {"commit", "tag"}):
        raise Invalid("'git_config' needs 'url', 'repo_name', and 'commit' or 'tag'", near="git_config")
    if "commit" in given and not re.fullmatch("[0-9a-fA-F]{4,64}", given["commit"]):
        given["tag"] = given.pop("commit")  # A name can move, so it does not pin the source.
    _FILE_NAME.check("the directory of a git source", given.get("clone_into", given["repo_name"]))
    return GitSource(**{key: tuple(value) if isinstance(value, list) else value for key, value in given.items()})  # type: ignore[arg-type]


def _read_patch(entry: Any, package: str, urls: list[str]) -> Patch:
    spec: dict[str, Any]
    match entry:
        case dict():
            spec = entry
        case (name, int(level)):
            spec = {"name": name, "level": level}
        case (str(name), str(directory)):
            spec = {"name": name, "sourcepath" if re.search(r"\.(patch|diff)$", name) else "copy": directory}
        case _:
            spec = {"name": entry}
    value_types.check_keys("a patch", spec, _PATCH_KEYS)
    return Patch(
        _source(spec, spec.get("name"), package, urls),
        level=value_types.COUNT.check("a patch's level", spec["level"]) if spec.get("level") is not None else None,
        directory=value_types.TEXT.check("a patch's directory", spec.get("copy") or spec.get("sourcepath") or ""),
        copy="copy" in spec,
        options=value_types.TEXT.check("a patch's 'opts'", spec.get("opts") or ""),
    )


def checksum_positions(filenames: Sequence[str], checksums: Sequence[Any]) -> list[int | None]:
    """Where each file's checksum is in a list: under the file's name, or else at the file's own position."""
    named = {key: index for index, entry in enumerate(checksums) if isinstance(entry, dict) for key in entry}
    return [named.get(name, index if index < len(checksums) else None) for index, name in enumerate(filenames)]


def _pinned(
    sources: Sequence[Source], patches: Sequence[Patch], checksums: Sequence[Any]
) -> tuple[tuple[Source, ...], tuple[Patch, ...]]:
    files = [*sources, *(patch.source for patch in patches)]
    for index, position in enumerate(checksum_positions([each.filename for each in files], checksums)):
        if position is not None:
            files[index] = files[index]._replace(checksums=read_checksums(checksums[position], files[index].filename))
    patched = zip(patches, files[len(sources) :], strict=True)
    return tuple(files[: len(sources)]), tuple(patch._replace(source=source) for patch, source in patched)


def read_checksums(entry: Any, filename: str) -> tuple[str, ...]:
    """The SHA-256 sums that `entry` accepts for the file. Other kinds do not pin a source, so they are left out."""
    match entry:
        case None:
            return ()
        case str() if re.fullmatch("[0-9a-fA-F]{64}", entry):
            return (entry.lower(),)
        case str() if re.fullmatch("[0-9a-fA-F]{32}", entry):
            return ()
        case dict():
            return read_checksums(entry.get(filename), filename)
        case ("sha256", checksum):
            return read_checksums(checksum, filename)
        case (kind, _) if kind in _OTHER_CHECKSUMS:
            return ()
        case [*alternatives]:
            return tuple(checksum for each in alternatives for checksum in read_checksums(each, filename))
    raise Invalid(
        f"{value_types.brief(entry)} is not a SHA-256 checksum", "one has 64 hexadecimal digits", near=str(entry)
    )
