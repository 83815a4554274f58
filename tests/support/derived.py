"""The public recipes of 2025a, rewritten for the sources that Debian 13 has.

A recipe changes only in its version, its sources, and what follows from those or from having two cores.
"""

import re
from typing import NamedTuple

from support.easybuild import public

HOST = "M4,Bison,pkgconf,make,UnZip,bzip2,XZ,ncurses,libreadline,SQLite,libffi,cURL,libarchive"
"""The packages taken from the host. They need no easyblock of their own."""
FILTERED = "libpciaccess,libfabric,UCC,PMIx,PRRTE"
"""The dependencies left out. Open MPI has copies of the last two, and does without the others."""


class Change(NamedTuple):
    version: str = ""
    files: tuple = ()
    """The sources, each as its name, its checksum, and perhaps its extract_cmd."""
    lines: str = ""


def _one(checksum, version="", lines="", command=""):
    return Change(version, [("debian.tar", checksum, command)], lines)


_GCC = "tar -xOf %s gcc-14-14.2.0/gcc-14.2.0-dfsg.tar.xz | tar -xJ"
# The repacks lack the manuals, so GCC's check of its own, and GMP's doc/, are made to do nothing.
_GCC += r" && sed -i 's/^s-tm-texi:/&\n\ttouch $@\nunused:/' gcc-14.2.0/gcc/Makefile.in"
_GMP = "tar -xf %s && cd gmp-* && mkdir doc && echo 'all install check:' > doc/Makefile.in"
_PERL_MODULES = """exts_list = [
    ('Try::Tiny', '0.32', {'checksums': ['ef2d6cab0bad18e3ab1c4e6125cc5f695c7e459899f512451c8fa3ef83fa7fc0']}),
    ('Term::ReadKey', '2.38', {'checksums': ['5a645878dc570ac33661581fbb090ff24ebce17d43ea53fd22e105a856a47290']}),
]"""
_NO_PATCHES = "patches = []\nchecksums = checksums[:len(sources)]\n"
_QUICKLY = "toolchainopts['noopt'] = True\n"
_LAPACK = "cd OpenBLAS-* && mkdir lapack-netlib && tar -xf %s -C lapack-netlib --strip-components=1"

CHANGES = {
    "zlib-1.3.1": Change("", [("zlib.tar.gz", "60dd315c07f616887caa029408308a018ace66e3d142726a97db164b3b8f69fb")]),
    "flex-2.6.4": Change(),
    "binutils-2.42": Change(
        "2.44", [("binutils.tar.xz", "c41a0272424f41bb01bf828e7ffef1b2d59d1788064fd6b5f1d971717e9320b8")]
    ),
    "GCCcore-14.2.0": Change(
        "",
        [
            ("gcc.tar.gz", "e162a5ef3f0077ecae598c6556908d2ab80841532df3398072a96a6df6e6aa29", _GCC),
            ("gmp-6.3.0.tar.xz", "bd2966e6d277f79328e894a5a9f3ba3fbf2ed2be81def5f48623e30c23fb1572", _GMP),
            ("mpfr-4.2.2.tar.xz", "b67ba0383ef7e8a8563734e2e889ef5ec3c3b898a01d00fa0a6869ad81c6ce01"),
            ("mpc-1.3.1.tar.gz", "ab642492f5cf882b74aa0cb730cd410a81edcdbec895183ce930e706c1c759b8"),
            ("isl-0.27.tar.xz", "6d8babb59e7b672e8cb7870e874f3f7b813b6e00e6af3f8b04f7579965643d5c"),
        ],
        "withnvptx = False\nconfigopts = '--disable-bootstrap'",
    ),
    "Perl-5.40.0-GCCcore-14.2.0": _one(
        "dfa20c2eef2b4af133525610bbb65dd13777ecf998c9c5b1ccf0d308e732ee3f", "5.40.1", _PERL_MODULES
    ),
    "Autoconf-2.72-GCCcore-14.2.0": _one("ba885c1319578d6c94d46e9b0dceb4014caafe2490e437a0dbca3f270a223f5a"),
    "Automake-1.17-GCCcore-14.2.0": _one("8920c1fc411e13b90bf704ef9db6f29d540e76d232cb3b2c9f4dc4cc599bd990"),
    "libtool-2.5.4-GCCcore-14.2.0": _one("d9189031edeaa6aa74695b2aeb80a8c26df50b29d8b72c991667e01adecea42c"),
    "UCX-1.18.0-GCCcore-14.2.0": _one(
        "82e4e8a7ed2055422f2437dac84b38d7eb36947baec8b8bd1159d6b301f9d8e1",
        "1.18.1",
        "patches.remove('UCX-1.18.0_fix_bistro_hooks.patch')",  # It is in 1.18.1.
        "tar -xf %s && cd ucx* && cp -a debian.upstream debian",
    ),
    "OpenSSL-3": Change(lines="builddependencies = []"),  # The host's Perl spares the build of a second one.
    "Python-3.13.1-GCCcore-14.2.0": _one("93e583f243454e6e9e4588ca2c2662206ad961659863277afcdb96801647d640", "3.13.5"),
    "CMake-3.31.3-GCCcore-14.2.0": _one("653427f0f5014750aafff22727fb2aa60c6c732ca91808cfb78ce22ddd9e55f0", "3.31.6"),
    "libxml2-2.13.4-GCCcore-14.2.0": _one(
        "4fe913dec8b1ab89d13b489b419a8203176ea39e931eaa0d25b17eafb9c279e9",
        "2.9.14",
        "runtest = False",  # The repack lacks their data.
    ),
    "hwloc-2.11.2-GCCcore-14.2.0": _one(
        "06a0a2bdc0a5714e839164683846a0e936a896213758e9d37e49e232b89c58d4", "2.12.0", _NO_PATCHES
    ),
    "libevent-2.1.12-GCCcore-14.2.0": _one(
        "f7e9383b8c0baa81b687e5b5eecc01beefaf1b19b64151d95ed61647fe7a315c", "2.1.13"
    ),
    "OpenMPI-5.0.7-GCC-14.2.0": _one("97f10c04e9b9a1771db3fd005009e4c07afa3ce739f940e41eb0fc7397cb9473"),
    "OpenBLAS-0.3.29-GCC-14.2.0": Change(
        "",
        [
            ("openblas.tar.xz", "eb691e2cff83799400da22aa6ab93ebaa346ad317fea578b7ae119e226ce1b01"),
            # The repack lacks OpenBLAS's copy of LAPACK, which the patches and those tests are for.
            ("lapack.tar.gz", "2ca6407a001a474d4d4d35f3a61550156050c48016d949f0da0529c0aa052422", _LAPACK),
        ],
        _NO_PATCHES + "run_lapack_tests = False\nenable_ilp64 = False\n"
        "prebuildopts = 'sed -i s/[sd]combssq//g exports/gensymbol &&'",  # LAPACK has dropped these.
    ),
    "FFTW.MPI-3.3.10-gompi-2025a": Change(
        lines=f"{_QUICKLY}runtest = with_single_prec = with_long_double_prec = False"
    ),
    "BLIS-1.1-GCC-14.2.0": Change(),
    "FFTW-3.3.10-GCC-14.2.0": Change(lines="runtest = False"),  # In quadruple precision they take very long.
    "ScaLAPACK-2.2.2-gompi-2025a-fb": Change(
        lines=f"{_QUICKLY}versionsuffix = ''\n"
        "dependencies = [('OpenBLAS', '0.3.29')]\nconfigopts = '-DBUILD_SHARED_LIBS=ON'"  # No FlexiBLAS is to be had.
    ),
    "RAxML-8.2.13-gompi-2025a": _one(
        "34b11973d306240275287e7b3c43b59de6707880840d93a34086c7bdb58bb2ed", lines="toolchainopts = {'noopt': True}"
    ),
    "Java-21.0.8": Change(
        "21.0.10",
        [
            (
                "openjdk-21.0.10-ha668962_0.conda",
                "87126a0022812fb81df02f6807a6c844bf43bffbf51a1320fbc41647cae0fcb2",
                "unzip -p %s 'pkg-*' | tar -x --zstd",
            )
        ],
        "source_urls = [CONDA_FORGE + '/linux-64']\nstart_dir = 'lib/jvm'",
    ),
}
CHANGES |= {f"{name}-GCCcore-14.2.0": CHANGES[name] for name in ("zlib-1.3.1", "flex-2.6.4", "binutils-2.42")}
CHANGES |= dict.fromkeys(
    [
        *(
            f"{each}-GCCcore-14.2.0"
            for each in ("help2man-1.49.3", "Autotools-20240712", "numactl-2.0.19", "Mako-1.3.10")
        ),
        *("GCC-14.2.0", "gompi-2025a"),
    ],
    Change(),
)


def derive(stem):
    """The file name and the text of the recipe that stands for a public one."""
    path, change = public(f"{stem}.eb"), CHANGES[stem]
    text = path.read_text()
    for other, (version, _, _) in CHANGES.items():
        name, old = other.split("-")[:2]
        if version:
            text = text.replace(f"('{name}', '{old}'", f"('{name}', '{version}'")
    if change.version:
        text = re.sub(r"(?m)^version = .*", f"version = '{change.version}'", text)
        stem = stem.replace(stem.split("-")[1], change.version, 1)
    if change.files:
        sources = [{"filename": file[0], "extract_cmd": "".join(file[2:])} for file in change.files]
        checksums = [{file[0]: file[1]} for file in change.files]
        text += f"\nchecksums = {checksums} + checksums[len(sources):]\nsources = {sources}\n"
    return f"{stem.removesuffix('-fb')}.eb", f"{text}\n{change.lines}\n"


def write_recipes(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in map(derive, CHANGES):
        (folder / name).write_text(text)
    own = "wrap_system_openssl = False\nversionsuffix = '-own'\n"
    (folder / "OpenSSL-3-own.eb").write_text(derive("OpenSSL-3")[1] + own)
