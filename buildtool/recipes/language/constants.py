"""The names that a recipe may use without defining them."""

import functools
import os
import sys
from collections.abc import Mapping
from typing import Any

from buildtool.node.system import os_release

PYPI_SCHEME = "pypi:"
"""The prefix of an address on whichever index pip is set to use."""
CONDA_SCHEME = "conda:"
"""The prefix of an address in a conda channel, wherever conda is set to look for that."""
PYPI_SOURCE = f"{PYPI_SCHEME}%(name)s"

_GITHUB = "https://github.com/%(github_account)s"
_BITBUCKET = "https://bitbucket.org/%(bitbucket_account)s/%(namelower)s"
_URLS = {
    "APACHE_SOURCE": "https://archive.apache.org/dist/%(namelower)s",
    "BITBUCKET_DOWNLOADS": f"{_BITBUCKET}/downloads",
    "BITBUCKET_SOURCE": f"{_BITBUCKET}/get",
    "CONDA_FORGE": f"{CONDA_SCHEME}conda-forge",
    "FTPGNOME_SOURCE": "https://ftp.gnome.org/pub/GNOME/sources/%(namelower)s/%(version_major_minor)s",
    "GITHUB_LOWER_RELEASE": f"{_GITHUB}/%(namelower)s/releases/download/v%(version)s",
    "GITHUB_LOWER_SOURCE": f"{_GITHUB}/%(namelower)s/archive",
    "GITHUB_RELEASE": f"{_GITHUB}/%(name)s/releases/download/v%(version)s",
    "GITHUB_SOURCE": f"{_GITHUB}/%(name)s/archive",
    "GNU_FTP_SOURCE": "https://ftp.gnu.org/gnu/%(namelower)s",
    "GNU_SAVANNAH_SOURCE": "https://download-mirror.savannah.gnu.org/releases/%(namelower)s",
    "GNU_SOURCE": "https://ftpmirror.gnu.org/gnu/%(namelower)s",
    "GOOGLECODE_SOURCE": "http://%(namelower)s.googlecode.com/files",
    "LAUNCHPAD_SOURCE": "https://launchpad.net/%(namelower)s/%(version_major_minor)s.x/%(version)s/+download/",
    "PYPI_LOWER_SOURCE": f"{PYPI_SCHEME}%(namelower)s",
    "PYPI_SOURCE": PYPI_SOURCE,
    "SOURCEFORGE_SOURCE": "https://download.sourceforge.net/%(namelower)s",
    **{
        f"XORG_{part.upper()}_SOURCE": f"https://xorg.freedesktop.org/archive/individual/{part}/"
        for part in ("data", "lib", "proto", "util", "xcb")
    },
}
_ARCHIVE_STEMS = {
    "SOURCE": "%(name)s-%(version)s",
    "SOURCELOWER": "%(namelower)s-%(version)s",
    "VERSION": "%(version)s",
    "V_VERSION": "v%(version)s",
}
_EXTENSIONS = ("tar.gz", "tar.xz", "tar.bz2", "tgz", "txz", "tbz2", "tb2", "gtgz", "zip", "tar", "xz", "tar.Z")
_WHEELS = {"WHL": "py2.py3", "PY2_WHL": "py2", "PY3_WHL": "py3"}
_LICENCES = ("GCC", "GCCOld", "GPLv2", "GPLv3", "Libpng", "Unknown", "VeryRestrictive")


@functools.cache
def constants() -> Mapping[str, Any]:
    return {
        **_URLS,
        **{
            f"{kind}_{extension.upper().replace('.', '_')}": f"{stem}.{extension}"
            for kind, stem in _ARCHIVE_STEMS.items()
            for extension in _EXTENSIONS
        },
        **{
            f"{kind}_{wheel}": f"{_ARCHIVE_STEMS[kind]}-{tag}-none-any.whl"
            for kind in ("SOURCE", "SOURCELOWER")
            for wheel, tag in _WHEELS.items()
        },
        **{licence: f"License{licence}" for licence in _LICENCES},
        "ARCH": os.uname().machine,
        "EXTERNAL_MODULE": "EXTERNAL_MODULE",
        "HOME": os.path.expanduser("~"),
        "MODULE_LOAD_ENV_HEADERS": "CPP_HEADERS",
        "OS_PKG_IBVERBS_DEV": ("libibverbs-dev", "libibverbs-devel", "rdma-core-devel"),
        "OS_PKG_OPENSSL_BIN": "openssl",
        "OS_PKG_OPENSSL_DEV": ("openssl-devel", "libssl-dev", "libopenssl-devel"),
        "OS_PKG_OPENSSL_LIB": ("libssl", "libopenssl"),
        "OS_PKG_PAM_DEV": ("pam-devel", "libpam0g-dev"),
        "OS_TYPE": os.uname().sysname,
        "SHLIB_EXT": "so",
        "SYS_PYTHON_VERSION": ".".join(map(str, sys.version_info[:3])),
        "SYSTEM": {"name": "system", "version": "system"},
        "OS_NAME": os_release().get("NAME", ""),
        "OS_VERSION": os_release().get("VERSION", ""),
    }
