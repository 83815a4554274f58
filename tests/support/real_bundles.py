"""Bundles of real packages, as recipes that both bt and EasyBuild build on the host's Python, R and Perl.

    recipe = real_bundles.r_bundle(folder, downloads)

Each function writes a recipe into `folder`, and puts its sources into `downloads`, which may be kept between runs.
A build needs that folder as its source path, `programs(...)` at the start of its PATH, and no network.
"""

import contextlib
import hashlib
import json
import os
import re
import subprocess
import sys
import tarfile
from collections import Counter
from pathlib import Path

from support.sandbox import BT, PROGRAMS, ROOT

DOWNLOADS = Path(os.environ.get("BUNDLE_DOWNLOADS") or PROGRAMS.parents[1] / "bundle-downloads")
_TOOLS = PROGRAMS.parent / "tools" / "bin"
_PYTHON_PACKAGES = Path(__file__).with_name("real_python_packages.txt")
CHANGED = "requests"
"""The package that has another version in the second Python recipe."""
_UNBUILDABLE = {"r-cran-combinat"}
"""Its upstream archive lacks the NAMESPACE file that R requires."""


def programs(folder, downloads=DOWNLOADS):
    """Fill a folder for PATH with Python and R, without the compilers that come with them."""
    folder.mkdir(parents=True, exist_ok=True)
    python = _python(downloads)
    for program in (python, python.with_name("python3"), python.with_name("pip"), _TOOLS / "R", _TOOLS / "Rscript"):
        with contextlib.suppress(FileExistsError):
            (folder / program.name).symlink_to(program)
    return folder


def python_bundle(folder, downloads=DOWNLOADS, changed=False):
    """Thirty packages. With `changed`, the same recipe is written with a newer version of one of them."""
    extensions = {}
    for line in _PYTHON_PACKAGES.read_text().splitlines():
        if line.startswith("#"):
            continue
        filename, module, checksum = line.split()
        name, _, version = filename.removesuffix(".tar.gz").rpartition("-")
        if changed or name not in extensions:
            extensions[name] = name, version, {"modulename": module, "checksums": [checksum]}
    version = _output(_python(downloads), "-c", "import platform; print(platform.python_version())").strip()
    paths = {"files": [], "dirs": [f"lib/python{version.rpartition('.')[0]}/site-packages"]}
    recipe = _write(folder, "Python", version, extensions.values(), easyblock="PythonBundle", sanity_check_paths=paths)
    if not all((downloads / f"{name}-{version}.tar.gz").exists() for name, version, _ in extensions.values()):
        _fetch_through_pip(recipe, downloads)
    return recipe


def r_bundle(folder, downloads=DOWNLOADS, count=60):
    """The packages of CRAN without compiled code that most others in Debian 13 need, with all that they need."""
    base = {"debhelper", "debhelper-compat", "dh-r", "r-base-dev"}
    chosen = _Debian(downloads).most_needed(r"r-cran-.+", base, count, architectures={"all"})
    extensions = []
    for archive in chosen:
        description = _text_in(archive, "DESCRIPTION")
        name, version = (re.search(rf"^{field}:\s*(\S+)", description, re.M)[1] for field in ("Package", "Version"))
        extensions.append((name, version, _source_options(archive)))
    return _write(
        folder,
        "R",
        re.search(r"\d[\d.]+", _output(_TOOLS / "R", "--version"))[0],
        extensions,
        easyblock="Bundle",
        exts_defaultclass="RPackage",
        exts_filter=("R -q --no-save", "library(%(ext_name)s)"),
        modextrapaths={"R_LIBS_SITE": ""},
        sanity_check_paths={"files": [], "dirs": [extensions[-1][0]]},
    )


def perl_bundle(folder, downloads=DOWNLOADS, count=100):
    """The modules that most others in Debian 13 need, with all that they need.

    Their own tests are off, since some of them try the network.
    """
    core = re.findall(r"lib[\w.+-]+", _output("dpkg-query", "--show", "--showformat=${Provides}", "perl"))
    base = {"debhelper", "debhelper-compat", "perl", "perl-xs-dev", *core}
    extensions = []
    for archive in _Debian(downloads).most_needed(r"lib.+-perl", base, count, architectures={"all", "any"}):
        with tarfile.open(archive) as tar:
            paths = tar.getnames()
        top = paths[0].partition("/")[0]
        name = re.sub(r"-v?\d[\w.]*$", "", top).replace("-", "::")
        options = _source_options(archive) | {"runtest": False}
        if not any(path.endswith(f"/{name.rpartition('::')[2]}.pm") for path in paths):
            options["modulename"] = False
        extensions.append((name, re.search(r"_(.+)\.orig", archive.name)[1], options))
    version = _output("/usr/bin/perl", "-e", "printf '%vd', $^V")
    multiarch = _output("gcc", "-print-multiarch").strip()
    return _write(
        folder,
        "Perl",
        version,
        extensions,
        easyblock="PerlBundle",
        # Under EasyBuild, Debian's Perl puts compiled modules, and those that once came with Perl, there.
        modextrapaths={"PERL5LIB": [f"lib/{multiarch}/perl/{version}", f"share/perl/{version.rpartition('.')[0]}"]},
        sanity_check_paths={"files": [], "dirs": ["lib"]},
    )


def _python(downloads):
    """A Python with only pip and setuptools. EasyBuild checks every package that it has, and the tests' own fails."""
    if not (python := downloads / "python/bin/python").exists():
        wanted = "python=3.12", "pip", "setuptools"
        _output(sys.executable, ROOT / "tools/conda_programs.py", downloads / "python", *wanted)
    return python


def _write(folder, language, its_version, extensions, **parameters):
    name = f"real-{language}"
    given = {"name": name, "version": "1", "homepage": "none", "description": f"Real {language} packages."}
    given |= {"allow_system_deps": [(language, its_version)], **parameters}
    lines = ["toolchain = SYSTEM", *(f"{key} = {value!r}" for key, value in given.items())]
    lines += ["exts_list = [", *(f"    {each!r}," for each in extensions), "]", ""]
    folder.mkdir(parents=True, exist_ok=True)
    (recipe := folder / f"{name}-1.eb").write_text("\n".join(lines))
    return recipe


def _output(*command, **options):
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, **options).stdout


def _fetch_through_pip(recipe, downloads):
    record = json.loads(_output(BT, "fetch", "--json", "--origins=pip", f"--prefix={downloads / 'bt'}", recipe))
    for source in record["entries"][0]["outcome"]["sources"]:
        with contextlib.suppress(FileExistsError):
            os.link(
                next(downloads.glob(f"bt/sources/by-checksum/*/{source['sha256']}")), downloads / source["filename"]
            )


def _source_options(archive):
    return {"source_tmpl": archive.name, "checksums": [hashlib.sha256(archive.read_bytes()).hexdigest()]}


def _text_in(archive, name):
    with tarfile.open(archive) as tar:
        member = next(each for each in tar if each.name.partition("/")[2] == name)
        return tar.extractfile(member).read().decode(errors="replace")


class _Debian:
    """The source packages of Debian 13, through apt and without root."""

    def __init__(self, downloads):
        self._downloads, self._state = downloads, downloads / "apt-trixie"
        self._apt = ["apt-get", "-qq", "-c", self._state / "apt.conf"]
        if not any(self._state.glob("lists/*_Sources*")):
            self._fetch_index()

    def most_needed(self, pattern, base, count, architectures):
        """The upstream archives of `count` packages, each after those that it needs.

        They are taken by how many others need them, each with all that it needs beyond `base`. One is passed over if
        that leads to a package outside the pattern or the architectures, to a cycle, or past the count.
        """
        packages = dict(self._packages(pattern, base))
        popularity = Counter(need for package in packages.values() for need in package["needs"])
        usable = {name: each for name, each in packages.items() if each["Architecture"] in architectures}
        usable = {name: each for name, each in usable.items() if name not in _UNBUILDABLE}
        chosen = []
        for name in sorted(usable, key=lambda name: (-popularity[name], name)):
            with contextlib.suppress(LookupError):
                if len(longer := _with_needs(chosen, name, usable)) <= count:
                    chosen = longer
        archives = [self._downloads / usable[name]["archive"] for name in chosen]
        if missing := [
            usable[name]["Package"] for name, path in zip(chosen, archives, strict=True) if not path.exists()
        ]:
            options = "--download-only", "--tar-only", "--only-source"
            _output(*self._apt, "source", *options, *missing, cwd=self._downloads)
        return archives

    def _packages(self, pattern, base):
        index = _output("/usr/lib/apt/apt-helper", "cat-file", next(self._state.glob("lists/*_Sources*")))
        for paragraph in re.findall(rf"^Package: .+\nBinary: {pattern}\n(?:.+\n)+", index, re.M):
            fields = dict(re.findall(r"^([\w-]+): (.+)", paragraph, re.M))
            archives = set(re.findall(r"\S+\.orig\S*\.tar\.\w+$", paragraph, re.M))
            if len(archives) != 1 or "," in fields["Binary"] or "Extra-Source-Only" in fields:
                continue
            needs = []
            for relation in ",".join(text for key, text in fields.items() if key.startswith("Build-Depends")).split(
                ","
            ):
                choices = re.findall(r"(?:^|\|)\s*([\w.+-]+)", relation)
                if choices and base.isdisjoint(choices):
                    needs.append(choices[0])
            yield fields["Binary"], fields | {"needs": needs, "archive": archives.pop()}

    def _fetch_index(self):
        targets = _output("apt-get", "indextargets", "--no-release-info", "--format", "$(RELEASE) $(REPO_URI)")
        address = re.search(r"^(?:bookworm|trixie|stable) (.+)", targets, re.M)[1]
        (self._state / "lists/partial").mkdir(parents=True, exist_ok=True)
        (self._state / "sources.list").write_text(f"deb-src {address} trixie main\n")
        (self._state / "apt.conf").write_text(
            f'Dir::State::Lists "{self._state}/lists"; Dir::Cache "{self._state}"; APT::Sandbox::User "root";\n'
            f'Dir::Etc::SourceList "{self._state}/sources.list"; Dir::Etc::SourceParts "/dev/null";\n'
            'Acquire::Retries "3";\n#clear APT::Update;\n'
        )
        _output(*self._apt, "update", "--error-on=any")


def _with_needs(chosen, name, packages, asking=()):
    """`chosen`, then what `name` needs beyond it, then `name`. LookupError if that cannot be had."""
    if name in chosen:
        return chosen
    if name in asking:
        raise LookupError(name)
    for need in packages[name]["needs"]:
        chosen = _with_needs(chosen, need, packages, (*asking, name))
    return [*chosen, name]
