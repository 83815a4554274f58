from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, ClassVar

from buildtool.build.api import TEXT, Build, Parameter
from easyblocks.configuremake import ConfigureMake

_HOST_BUNDLES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/cert.pem", "/etc/ssl/ca-bundle.pem")
"""The files of trusted certificates on Debian, Red Hat and SUSE."""


class EB_OpenSSL(ConfigureMake):
    """OpenSSL without its manuals. It trusts the certificates that the host does."""

    parameters: ClassVar = {
        "configure_cmd": Parameter(TEXT, "./config", "The configure command."),
        "install_cmd": Parameter(TEXT, "make install_sw", "The install command."),
        "ssl_certificates": Parameter(TEXT, None, "A directory of certificates to trust in place of the host's."),
    }

    def configure_options(self, build: Build) -> Iterable[str]:
        tests = () if build["runtest"] else ("no-tests",)  # They are half of the build.
        return [f"--openssldir={build.prefix}/ssl", "--libdir=lib", "threads", "shared", *tests]

    def install(self, build: Build) -> None:
        super().install(build)
        build.copy(build.source_dir / "apps/openssl.cnf", build.prefix / "ssl/openssl.cnf")
        build.link("ssl/certs", build["ssl_certificates"] or "/etc/ssl/certs")
        if not build["ssl_certificates"]:
            for bundle in filter(Path.exists, map(Path, _HOST_BUNDLES)):
                build.link("ssl/cert.pem", bundle)

    def sanity_paths(self, build: Build) -> Mapping[str, Any]:
        files = ["bin/openssl", "include/openssl/ssl.h", "lib/libcrypto.so", "lib/libssl.so"]
        return {"files": [*files, "lib/pkgconfig/openssl.pc"]}

    def sanity_commands(self, build: Build) -> Iterable[str]:
        return [
            f"openssl version | grep -F 'OpenSSL {build.recipe.version}'",
            "printf abc | openssl sha256 | grep ba7816bf",
        ]
