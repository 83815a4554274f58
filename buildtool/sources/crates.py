"""The public registry of Rust crates. Its address comes from a library, as those of pip's index and conda's do."""

import functools
from collections.abc import Sequence
from urllib.parse import quote, urlsplit


def public_address(crate: Sequence[str]) -> str:
    """Where the crate of this name and version is downloaded."""
    from packageurl.contrib.purl2url import get_download_url

    name, version = (quote(each, safe="") for each in crate)
    return str(get_download_url(f"pkg:cargo/{name}@{version}"))  # type: ignore[no-untyped-call]


@functools.cache
def registry_name() -> str:
    """EasyBuild files all crates under this name, as if they were the sources of one package."""
    return urlsplit(public_address(("any", "1"))).netloc
