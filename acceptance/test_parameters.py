"""Small recipes for the parameters that the real ones of buildable.txt do not reach. Both tools build each.

Their commands call `note`, which writes down its directory and its arguments, so that these are compared too.
"""

import pytest
from support.easybuild import eb
from support.installs import twin_differences
from support.sandbox import PROGRAMS, sha256, write_files

TOOLS = (PROGRAMS.parent / "tools").resolve()
NOTE = """#!/bin/sh
case ${PWD##*/} in system-system | build) place="the build directory" ;; *) place=${PWD##*/} ;; esac
echo "$place:" "$@" """
HAS_README = {"sanity_check_paths": {"files": ["README"], "dirs": []}}
NOTING_MAKEFILE = "all check one two:\n\t@note make $@ $(WORD)\ninstall:\n\t@note make $@\n"
NOTING_CONFIGURE = '#!/bin/sh\nnote configure "$@" ${am_cv_prog_tar_ustar:+without tar}\n'
CMAKE = """cmake_minimum_required(VERSION 3.18)
project(t C)
execute_process(COMMAND note "${CMAKE_BUILD_TYPE}" "${CMAKE_INSTALL_LIBDIR}" WORKING_DIRECTORY ${CMAKE_BINARY_DIR})
include(GNUInstallDirs)
add_library(word word.c)
add_executable(hello hello.c)
target_link_libraries(hello word)
add_custom_target(more COMMAND note more)
install(TARGETS hello word)
enable_testing()
add_test(NAME one COMMAND note tested)
"""
CMAKE_FILES = {"CMakeLists.txt": CMAKE, "word.c": "int word;"}
MESON = """project('t', 'c')
run_command('note', get_option('buildtype'), get_option('optimization'), get_option('b_ndebug'), check: true)
test('one', find_program('note'), args: ['tested'])
executable('hello', 'hello.c', install: true)
"""
RUNFILE = """#!/bin/sh
cat > $4/cuda-installer <<'END'
#!/bin/sh
for word; do case $word in --toolkitpath=*) cd ${word#*=} ;; esac; done
target=targets/x86_64-linux
mkdir -p bin pkgconfig $target/lib/stubs $target/include extras/CUPTI/lib64 nvvm/bin
ln -s $target/lib lib64 && ln -s $target/include include
touch bin/nvcc nvvm/bin/cicc include/cuda.h lib64/libcublas.so extras/CUPTI/lib64/libcupti.so
touch lib64/stubs/libcublas.so lib64/stubs/libcuda.so pkgconfig/cudart-12.9.pc pkgconfig/nvidia-ml-12.9.pc
END
chmod +x $4/cuda-installer
"""
"""It lays out empty files as NVIDIA's installer is said to lay out the toolkit."""
CHANGE = "--- a/README\n+++ b/README\n@@ -1 +1 @@\n-old\n+new\n"
SCRIPTS = {
    "bin/py": "#!/usr/bin/python2.7 -u\n",
    "bin/env-py": "#!/usr/bin/env python3\n",
    "bin/pl": "#!/usr/local/bin/perl -w\n",
    "bin/sh": "#!/bin/bash\n",
    "bin/plain": "print(1)\n",
}


def made(bt, **parameters):
    """A package whose configure script and Makefile only take notes."""
    files = {"configure": NOTING_CONFIGURE, "sub/configure": NOTING_CONFIGURE, "Makefile": NOTING_MAKEFILE}
    return bt.package(**{"files": files, "skipsteps": ["sanitycheck"], **parameters})


def copied(bt, files=(), **parameters):
    source = bt.source("a.tar.gz", {"README": "old\n", **dict(files)})
    return bt.recipe("hello", **{"easyblock": "Tarball", **source, **HAS_README, **parameters})


def with_cmake(bt, **parameters):
    return bt.package(**{"easyblock": "CMakeMake", "files": CMAKE_FILES, **parameters})


def with_ninja(bt, **parameters):
    return with_cmake(bt, **{"easyblock": "CMakeNinja", "builddependencies": tools(bt, "Ninja"), **parameters})


def with_meson(bt, **parameters):
    needs = tools(bt, "Meson", "Ninja")
    return bt.package(easyblock="MesonNinja", files={"meson.build": MESON}, builddependencies=needs, **parameters)


def installer(bt, **parameters):
    (bt.sources / "setup.sh").write_bytes(data := b'#!/bin/sh\nnote setup "$2"\nmkdir -p $1/sub; touch $1/README\n')
    given = {"easyblock": "Binary", "sources": ["setup.sh"], "checksums": [sha256(data)], "skipsteps": ["sanitycheck"]}
    return bt.recipe("hello", **given | parameters)


def part(bt, name, files=(), **options):
    """A component or an extension."""
    files = {"configure": NOTING_CONFIGURE, "Makefile": NOTING_MAKEFILE, name: "", **dict(files)}
    return name, "1", bt.source(f"{name}-1.tar.gz", files, f"{name}-1") | options


def bundle(bt, *components, **parameters):
    specs = {"start_dir": "%(name)s-%(version)s"}
    return bt.recipe("hello", **{"components": list(components), "default_component_specs": specs, **parameters})


def tools(bt, *names):
    """Modules for programs of the tests' own, which EasyBuild wants to see among the dependencies."""
    versions = {"Ninja": "1.12.0", "Meson": "1.5.0", "R": "4.4.0", "Rust": "1.80.0"}
    programs = {"Rust": "cargo rustc rustdoc", "R": "R Rscript"}
    for name in names:
        links = " ".join(f"{TOOLS}/bin/{each}" for each in programs.get(name, name.lower()).split())
        bt.recipe(
            name, versions[name], postinstallcmds=[f"mkdir %(installdir)s/bin && ln -s {links} %(installdir)s/bin"]
        )
    return [(name, versions[name]) for name in names]


def python(bt):
    """One with pip and setuptools alone, since EasyBuild checks all the packages that it has."""
    site = "lib/python3.12/site-packages"
    wanted = " ".join(f"{TOOLS}/{site}/{each}*" for each in ("pip", "setuptools", "_distutils_hack", "packaging"))
    links = f"ln -s {TOOLS}/bin/python {TOOLS}/bin/python3 bin && ln -s {wanted} {site}"
    making = f"cd %(installdir)s && mkdir -p bin {site} && echo home = {TOOLS}/bin > pyvenv.cfg && {links}"
    making += " && touch lib/libpython3.so"
    bt.recipe("Python", "3.12.0", postinstallcmds=[making])
    return [("Python", "3.12.0")]


def project(name, folder=""):
    setup = f"from setuptools import setup\nsetup(name='{name}', version='1', py_modules=['{name}'], "
    setup += f"extras_require={{'more': []}}, entry_points={{'console_scripts': ['{name}={name}:main']}})"
    return {f"{folder}setup.py": setup, f"{folder}{name}.py": "def main(): pass\n"}


def python_package(bt, files=None, **parameters):
    source = bt.source("hello.tar.gz", files or project("hello"))
    return bt.recipe("hello", easyblock="PythonPackage", dependencies=python(bt), **source, **parameters)


def python_bundle(bt, *extensions, **parameters):
    needs = python(bt)
    return bt.recipe("hello", easyblock="PythonBundle", dependencies=needs, exts_list=list(extensions), **parameters)


def r_package(name):
    fields = f"Package: {name}\nVersion: 1.0\nTitle: T\nDescription: D.\nLicense: MIT\nAuthor: A\n"
    return {"DESCRIPTION": f"{fields}Maintainer: A <a@example.org>\n", "NAMESPACE": "", "R/a.R": "a <- 1\n"}


def patch(bt):
    (bt.cwd / "change.patch").write_text(CHANGE)
    return "change.patch"


def script(bt):
    (path := bt.top / "check.sh").write_text("#!/bin/sh\ncd / && note script $EBVERSIONHELLO\n")
    path.chmod(0o755)
    return str(path)


def cuda_runfile(bt):
    bt.env["EASYBUILD_ACCEPT_EULA_FOR"] = "CUDA"
    (bt.sources / "cuda_linux.run").write_bytes(data := RUNFILE.encode())
    source = {"sources": ["cuda_linux.run"], "checksums": [sha256(data)]}
    return bt.recipe("CUDA", "12.9.1", easyblock=None, **source, skipsteps=["sanitycheck"])


def each_step(name):
    steps = ("config", "build", "test", "install")
    return {f"pre{step}opts": f"note {name} before {step} &&" for step in steps} | {"runtest": "check"}


NESTED = {f"{top}/sub/a": "" for top in ("bin", "sbin", "lib", "lib64", "include", "lib/pkgconfig", "share/man")}
LINKS = "ln -s README file && ln -s sub folder"
BUILT = {
    "configure_cmd": lambda bt: made(bt, configure_cmd="sub/configure --own", configopts="--more"),
    "configure_cmd_prefix": lambda bt: made(bt, configure_cmd_prefix="cd sub && "),
    "configure_without_installdir": lambda bt: made(bt, configure_without_installdir=True),
    "prefix_opt": lambda bt: made(bt, prefix_opt="-prefix "),
    "tar_config_opts": lambda bt: made(bt, tar_config_opts=True),
    "build_cmd": lambda bt: made(bt, build_cmd="make one", buildopts="WORD=w"),
    "build_cmd_targets": lambda bt: made(bt, build_cmd_targets=["two", "one"], prebuildopts="note first &&"),
    "testopts": lambda bt: made(bt, runtest="check", testopts="WORD=w", pretestopts="note first &&"),
    "test_cmd": lambda bt: made(bt, test_cmd="note own", runtest="target", testopts="more"),
    "test_cmd alone": lambda bt: made(bt, test_cmd="note own"),
    "lists of options": lambda bt: made(bt, configopts=["--a", "--b"], buildopts=["WORD=a", "WORD=b"]),
    "dontcreateinstalldir": lambda bt: made(bt, dontcreateinstalldir=True, install_cmd="mkdir %(installdir)s"),
    "buildininstalldir": lambda bt: made(bt, buildininstalldir=True),
    "unwanted_env_vars": lambda bt: made(bt, unwanted_env_vars=["LC_ALL"], prebuildopts="note ${LC_ALL-unset} &&"),
    "cuda_compute_capabilities": lambda bt: made(
        bt, cuda_compute_capabilities=["8.0", "9.0"], configopts="%(cuda_sm_comma_sep)s '%(cuda_cc_cmake)s'"
    ),
    "allow_system_deps": lambda bt: made(
        bt, allow_system_deps=[("Perl", "5")], configopts="${EBROOTPERL:+root} ${EBVERSIONPERL:+version}"
    ),
    "files_to_copy after configure": lambda bt: made(
        bt, easyblock="MakeCp", with_configure=True, files_to_copy=[(["*.c", "sub"], "lib"), "Makefile", "sub"]
    ),
    "cmds_map": lambda bt: made(
        bt, easyblock="CmdCp", cmds_map=[(".*", "note %%(target)s")], test_cmd="note own", files_to_copy=["sub"]
    ),
    "build_shared_libs": lambda bt: with_cmake(bt, build_shared_libs=True, build_type="Debug", runtest=True),
    "install_libdir": lambda bt: with_cmake(bt, install_libdir="lib64", test_cmd="ctest", testopts="-R one"),
    "install_target_subdir": lambda bt: with_cmake(bt, install_target_subdir="sub", skipsteps=["sanitycheck"]),
    "separate_build_dir": lambda bt: with_cmake(bt, separate_build_dir=False, postinstallcmds=["note after"]),
    "separate_build_dir by name": lambda bt: with_cmake(bt, separate_build_dir="mine", runtest="more"),
    "configure_cmd for CMake": lambda bt: with_cmake(
        bt, configure_cmd="cmake ../src", configopts="-DCMAKE_INSTALL_PREFIX=%(installdir)s", install_cmd="make install"
    ),
    "CMakeMakeCp": lambda bt: with_cmake(bt, easyblock="CMakeMakeCp", files_to_copy=[(["hello"], "bin"), "word.c"]),
    "CMakeNinja": lambda bt: with_ninja(bt, build_shared_libs=True, build_cmd_targets="more", test_cmd="ctest"),
    "CMakeNinja's runtest": lambda bt: with_ninja(bt, runtest="more", build_dir="ignored"),
    "ndebug": lambda bt: with_meson(bt, ndebug=False, build_type="debug", postinstallcmds=["note after"]),
    "Meson's runtest": lambda bt: with_meson(bt, runtest="meson test", testopts="one"),
    "Binary": lambda bt: installer(bt, prepend_to_path=["sub"], postinstallcmds=["mkdir %(installdir)s/sub", "note"]),
    "install_cmd": lambda bt: installer(
        bt, install_cmd="./setup.sh %(installdir)s", installopts="word", preinstallopts="note first &&"
    ),
    "install_cmds": lambda bt: installer(bt, install_cmds=["cd /", "./setup.sh %(installdir)s"]),
    "staged_install": lambda bt: installer(bt, staged_install=True, install_cmd="./setup.sh %(installdir)s"),
    "extract_sources": lambda bt: copied(bt, easyblock="Binary", extract_sources=True, postinstallcmds=["note"]),
    "extract_sources with a command": lambda bt: copied(
        bt, easyblock="Binary", extract_sources=True, install_cmd="note own && cp README %(installdir)s"
    ),
    "PackedBinary": lambda bt: copied(
        bt, easyblock="PackedBinary", install_cmd="note own && cp -r src/. %(installdir)s"
    ),
    "keepsymlinks": lambda bt: copied(bt, {"sub/a": ""}, keepsymlinks=False, preinstall_cmd=LINKS),
    "links are kept": lambda bt: copied(bt, {"sub/a": ""}, preinstall_cmd=LINKS, postinstallcmds=["note"]),
    "a Tarball's runtest": lambda bt: copied(bt, runtest="note tested", pretestopts="note first &&", testopts="more"),
    "a Bundle's runtest": lambda bt: bt.recipe("hello", runtest="cd / && note tested"),
    "a Binary's runtest": lambda bt: installer(bt, runtest="note tested"),
    "links and empty folders on search paths": lambda bt: copied(
        bt,
        dict.fromkeys(("real/a", "lib32/a", "lib64/a"), ""),
        preinstall_cmd="ln -s real bin && mkdir empty",
        modextrapaths={"OTHER": ["bin", "empty"]},
    ),
    "folders that hold only folders": lambda bt: copied(bt, NESTED),
    "such a folder in modextrapaths": lambda bt: copied(bt, {"x/sub/a": ""}, modextrapaths={"PATH": "x"}),
    "a Binary without a file at its top": lambda bt: installer(
        bt, install_cmd="install -D setup.sh %(installdir)s/bin/a"
    ),
    "CUDA's runfile": cuda_runfile,
    "install_type": lambda bt: copied(bt, install_type="subdir", skipsteps=["sanitycheck"]),
    "fix_python_shebang_for": lambda bt: copied(bt, SCRIPTS, fix_python_shebang_for=["bin/*"]),
    "fix_perl_shebang_for": lambda bt: copied(
        bt, SCRIPTS, fix_perl_shebang_for="bin/p*", fix_bash_shebang_for="bin/sh"
    ),
    "postinstallpatches": lambda bt: copied(
        bt,
        postinstallpatches=[(patch(bt), 1)],
        postinstallcmds=["cd %(installdir)s; note $(cat README)"],
        sanity_check_commands=["cd %(installdir)s; note $(cat README)"],
    ),
    "tests": lambda bt: copied(bt, tests=[script(bt)]),
    "modluafooter": lambda bt: copied(bt, modluafooter='setenv("FOOT", pathJoin(root, "%(version)s"))'),
    "modaliases": lambda bt: copied(bt, modaliases={"hi": "ls %(installdir)s"}, modloadmsg="Hello."),
    "modextrapaths": lambda bt: copied(
        bt, {"a/b": ""}, modextrapaths={"TOP": "", "NONE": "absent", "MANY": {"paths": ["a", "a/b"], "delimiter": ";"}}
    ),
    "altroot": lambda bt: bt.recipe("hello", dependencies=tools(bt, "Ninja"), altroot="Ninja", altversion="Ninja"),
    "components": lambda bt: bundle(
        bt,
        part(bt, "one", configopts="--one", **each_step("one")),
        part(
            bt, "two", {"README": "old\n"}, skipsteps=["configure"], patches=[patch(bt)], buildopts="WORD=$(cat README)"
        ),
        default_easyblock="ConfigureMake",
        postinstallcmds=["note after"],
    ),
    "what components inherit": lambda bt: bundle(
        bt, part(bt, "one"), default_easyblock="ConfigureMake", configopts="--whole", prebuildopts="note whole &&"
    ),
    "components that copy": lambda bt: bundle(
        bt,
        part(bt, "one", easyblock="Tarball", install_type="merge"),
        part(bt, "two", easyblock="MakeCp", files_to_copy=[(["two"], "bin")]),
        part(bt, "three", easyblock="Binary", install_cmd="note own && cp three %(installdir)s"),
    ),
    "components with CMake": lambda bt: bundle(
        bt,
        part(bt, "one", {"top/CMakeLists.txt": "project(t NONE)\ninstall(FILES ../one DESTINATION .)"}, srcdir="top"),
        part(bt, "two", {"CMakeLists.txt": "project(t NONE)\ninstall(FILES two DESTINATION .)"}),
        default_easyblock="CMakeMake",
    ),
    "sanity_check_all_components": lambda bt: bundle(
        bt,
        part(bt, "one", sanity_check_paths={"files": ["one"], "dirs": []}, sanity_check_commands=["cd / && note one"]),
        default_easyblock="Tarball",
        sanity_check_all_components=True,
    ),
    "exts_filter": lambda bt: bt.recipe(
        "hello",
        sanity_check_paths={"files": ["one"], "dirs": []},
        exts_defaultclass="Tarball",
        exts_list=[part(bt, "one", modulename="other")],
        exts_filter=("cd / && note %(ext_name)s %(ext_version)s $(cat)", "input %(ext_name)s"),
    ),
    "testinstall": lambda bt: python_package(
        bt, testinstall=True, runtest="cd / && hello && note ran", testopts="more"
    ),
    "install_src": lambda bt: python_package(bt, project("hello", "sub/") | {"a": ""}, install_src="./sub"),
    "use_pip": lambda bt: python_package(
        bt, use_pip=False, installopts="--single-version-externally-managed --root=/", sanity_pip_check=False
    ),
    "options of extensions": lambda bt: python_bundle(
        bt,
        part(bt, "one", project("one"), use_pip_extras="more", buildcmd="note built", prebuildopts="note first &&"),
        part(bt, "two", project("two", "sub/"), start_dir="sub", runtest="note ran", postinstallcmds=["note after"]),
        part(bt, "three", project("three"), unpack_sources=False, runtest=("note by mistake in a tuple",)),
        max_py_majver=3,
        max_py_minver=6,
    ),
    "exts_default_options": lambda bt: python_bundle(
        bt,
        part(bt, "one", project("one")),
        part(bt, "two", project("two"), preinstallopts="note own &&"),
        exts_default_options={"preinstallopts": "note %(name)s &&"},
    ),
    "Python components": lambda bt: python_bundle(
        bt,
        part(bt, "two", project("two")),
        components=[part(bt, "one", project("one"), start_dir="one-1", options={"modulename": "one"})],
    ),
    "dummy_package": lambda bt: python_bundle(bt, ("some-name", "1.2", {"modulename": False}), dummy_package=True),
    "R extensions": lambda bt: bt.recipe(
        "hello",
        dependencies=tools(bt, "R"),
        exts_defaultclass="RPackage",
        exts_list=[
            part(bt, "one", r_package("one") | {"configure": "#!/bin/sh\ncd /; note $WORD"}, preinstallopts="WORD=w")
        ],
        modextrapaths={"R_LIBS_SITE": ""},
        sanity_check_paths={"files": [], "dirs": ["one"]},
    ),
    "enable_tests": lambda bt: bt.package(
        easyblock="Cargo",
        files={"Cargo.toml": '[package]\nname = "hello"\nversion = "1.0.0"\n', "src/main.rs": "fn main() {}"},
        builddependencies=tools(bt, "Rust"),
        enable_tests=False,
        pretestopts="note tested &&",
    ),
}
REFUSED = {
    "'bin'": lambda bt: copied(bt, enhance_sanity_check=True),
    "'README'": lambda bt: bundle(
        bt, part(bt, "one", **HAS_README), default_easyblock="Tarball", sanity_check_components=["one"]
    ),
    "/bin/false": lambda bt: copied(bt, tests=["/bin/false"]),
    "no-such-package": lambda bt: copied(bt, osdependencies=[("no-such-package", "nor-this")]),
    "Python": lambda bt: copied(bt, project("hello"), easyblock="PythonPackage", req_py_majver=3, req_py_minver=99),
}
"""Each by a word that both tools' messages have."""


@pytest.fixture
def notes(bt):
    bt.cwd = bt.cwd.rename(bt.top / "recipes")  # EasyBuild cannot apply a patch whose path has a space.
    write_files(bt.top, {"bin/note": f"{NOTE} >> {bt.top}/notes", "notes": ""})
    (bt.top / "bin/note").chmod(0o755)
    bt.env["PATH"] = f"{bt.top}/bin:{bt.env['PATH']}"
    return bt.top / "notes"


@pytest.mark.parametrize("write_recipe", BUILT.values(), ids=BUILT)
def test_both_tools_install_the_same_with_the_same_commands(bt, notes, write_recipe):
    found = twin_differences(bt, write_recipe(bt))
    lines = notes.read_text().splitlines()  # EasyBuild's, and then bt's.
    assert (found, lines[len(lines) // 2 :]) == ([], lines[: len(lines) // 2]), "\n".join([*found, *lines])


@pytest.mark.parametrize("word", REFUSED)
def test_both_tools_refuse(bt, word):
    path = REFUSED[word](bt)
    with pytest.raises(AssertionError, match=f"(?s)ERROR: .*{word}"):
        eb(bt, path, f"--robot={bt.cwd}")
    done = bt("install", path, "--rebuild", status=None)
    assert (done.returncode > 0, word in done.stderr) == (True, True), done.stderr
