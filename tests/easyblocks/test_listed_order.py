"""Extensions that are built side by side see the earlier ones, declared or not, and never a later one.

In most bundles here the first extension is held back until all the others have been built once without it.
"""

import json

import pytest

BACKEND = """import importlib.metadata, importlib.util, os, pkgutil, shutil, subprocess, sys, zipfile

def succeeds(action):
    try:
        return bool(action())
    except Exception:
        return False

def build_wheel(directory, *more):
    files = {{**{files!r}, "{name}/__init__.py": "ANSWER = %r" % ({answer},)}}
    if {waits}:
        subprocess.run({command!r}, shell=True, check=True)
    with open("{top}/built-{name}", "a") as count:
        count.write("x")
    info = "{name}-{version}.dist-info/"
    files[info + "METADATA"] = "Metadata-Version: 2.1\\nName: {name}\\nVersion: {version}\\n"
    files[info + "WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n"
    files[info + "RECORD"] = ""
    with zipfile.ZipFile(directory + "/{name}-{version}-py3-none-any.whl", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)
    return "{name}-{version}-py3-none-any.whl"
"""
PYTHON_LOOKUPS = {
    "by_import": "__import__(NAME)",
    "by_spec": "importlib.util.find_spec(NAME)",
    "by_version": "importlib.metadata.version(NAME)",
    "by_plugin": "importlib.metadata.entry_points(group=NAME + '.plugins')",
    "by_distributions": "NAME in [each.name for each in importlib.metadata.distributions()]",
    "by_modules": "NAME in [each.name for each in pkgutil.iter_modules()]",
    "by_directory": "any(os.path.isdir(each + '/' + NAME) for each in sys.path)",
    "by_program": "shutil.which(NAME + '-tool')",
    "by_child": "subprocess.call([sys.executable, '-c', 'import ' + NAME]) == 0",
    "by_shell": "os.system(NAME + '-tool') == 0",
    "by_file": "os.path.exists(os.environ['EBROOTDEMO'] + '/share/' + NAME)",
}
R_LOOKUPS = {
    "byNamespace": "requireNamespace(name, quietly = TRUE)",
    "byFile": "nzchar(system.file(package = name))",
    "byDescription": "is.list(suppressWarnings(utils::packageDescription(name)))",
    "byListing": "name %in% rownames(utils::installed.packages())",
}
PERL_LOOKUPS = {
    "ByRequire": 'eval "require " . reverse "EMAN"',
    "ByChild": "system($^X, '-M' . reverse('EMAN'), '-e1') == 0",
}


@pytest.fixture(autouse=True)
def _tools(bt):
    bt.with_tools()


def until_built(bt, names):
    """A command that ends when each of these has been built once, and fails if that never happens."""
    tests = " && ".join(f"test -e {bt.top}/built-{name}" for name in names) or "true"
    return f"for i in $(seq 1200); do {tests} && exit 0; sleep 0.05; done; exit 1"


def builds(bt, name):
    return len((bt.top / f"built-{name}").read_text())


def install(bt, easyblock, extensions, *options, **parameters):
    return bt("install", bt.recipe(easyblock=easyblock, exts_list=extensions, **parameters), *options)


def python_package(bt, name, answer="None", version="1.0", after=(), files=(), requires=()):
    text = BACKEND.format(
        name=name,
        version=version,
        answer=answer,
        top=bt.top,
        files=dict(files),
        waits=bool(after),
        command=until_built(bt, after),
    )
    project = f"[build-system]\nrequires = {list(requires)}\nbuild-backend = 'backend'\nbackend-path = ['.']"
    return name, version, bt.source(f"{name}-{version}.tar.gz", {"pyproject.toml": project, "backend.py": text})


def python_tool(bt, name, **options):
    """A package that can be found in every way."""
    entry_points = f"[console_scripts]\n{name}-tool = sys:exit\n[{name}.plugins]\none = {name}\n"
    files = {f"{name}-1.0.dist-info/entry_points.txt": entry_points, f"{name}-1.0.data/data/share/{name}": ""}
    return python_package(bt, name, files=files, **options)


def python_seekers(bt):
    def answer(lookup):
        return f"[succeeds(lambda: {lookup}) for NAME in ('early', 'late')]"

    return [python_package(bt, name, answer(lookup)) for name, lookup in PYTHON_LOOKUPS.items()]


def python_answers(bt, names):
    code = f"import json; print(json.dumps({{name: __import__(name).ANSWER for name in {list(names)}}}))"
    return json.loads(bt.shell(f'module load demo; python3 -c "{code}"'))


def test_a_python_build_finds_an_earlier_package_in_whatever_way_it_looks(bt):
    early = python_tool(bt, "early", after=[*PYTHON_LOOKUPS, "late", "bystander"])
    install(bt, "PythonBundle", [early, python_package(bt, "bystander"), *python_seekers(bt), python_tool(bt, "late")])
    assert python_answers(bt, PYTHON_LOOKUPS) == {name: [True, False] for name in PYTHON_LOOKUPS}
    assert builds(bt, "bystander") == 1


def test_a_python_build_is_not_reused_once_what_it_missed_is_listed_before_it(bt):
    rest = [*python_seekers(bt), python_package(bt, "bystander")]
    install(bt, "PythonBundle", rest)
    assert python_answers(bt, PYTHON_LOOKUPS) == {name: [False, False] for name in PYTHON_LOOKUPS}
    install(bt, "PythonBundle", [python_tool(bt, "early"), *rest])
    assert python_answers(bt, PYTHON_LOOKUPS) == {name: [True, False] for name in PYTHON_LOOKUPS}
    assert builds(bt, "bystander") == 1


def test_setuptools_gets_its_version_from_an_earlier_plugin_that_nothing_declares(bt):
    """The plugin does what setuptools-scm does, without which the version is quietly 0.0.0."""
    files = {
        "scm-1.0.dist-info/entry_points.txt": "[setuptools.finalize_distribution_options]\nscm = scm.hook:infer",
        "scm/hook.py": "def infer(dist): dist.metadata.version = '4.2'",
    }
    setup = f"from setuptools import setup\nsetup(name='user', py_modules=['user'])\nopen('{bt.top}/built-user', 'a')"
    user = "user", "4.2", bt.source("user-4.2.tar.gz", {"setup.py": setup, "user.py": ""})
    install(bt, "PythonBundle", [python_package(bt, "scm", files=files, after=["user"]), user])
    assert [path.name for path in bt.software("demo/1.0/lib").glob("*/*/user-*")] == ["user-4.2.dist-info"]


def test_a_declared_need_and_what_that_needs_to_run_are_there_at_the_first_attempt(bt):
    files = {"PKG-INFO": "Name: tool\nRequires-Dist: base\n", "tool.py": "import base"}
    files["setup.py"] = "from setuptools import setup\nsetup(name='tool', version='1.0', py_modules=['tool'])"
    extensions = [
        python_package(bt, "slow", after=["user"]),
        python_package(bt, "base"),
        ("tool", "1.0", bt.source("tool-1.0.tar.gz", files)),
        python_package(bt, "user", "bool(__import__('tool'))", requires=["Tool>=1"]),
    ]
    install(bt, "PythonBundle", extensions)
    assert python_answers(bt, ["user"]) == {"user": True}
    assert builds(bt, "user") == 1


def test_a_package_that_another_extension_adds_to_is_seen_whole(bt):
    extensions = [
        python_package(bt, "slow", after=["user"]),
        python_package(bt, "base"),
        python_package(bt, "addon", files={"base/more.py": ""}),
        python_package(bt, "user", "succeeds(lambda: __import__('base.more'))", requires=["base", "addon"]),
    ]
    install(bt, "PythonBundle", extensions)
    assert python_answers(bt, ["user"]) == {"user": True}


def r_package(bt, name, code="answer <- NULL", after=(), fields="", files=()):
    about = f"Package: {name}\nVersion: 1.0\nTitle: T\nDescription: D.\nLicense: MIT\nAuthor: A\n"
    about += f"Maintainer: A <a@example.org>\n{fields}"
    files = {"DESCRIPTION": about, "NAMESPACE": "export(answer)\n", **dict(files)}
    files["R/a.R"] = f"{code}\ncat('x', file = '{bt.top}/built-{name}', append = TRUE)\n"
    if after:
        files["configure"] = f"#!/bin/sh\n{until_built(bt, after)}\n"
    return name, "1.0", bt.source(f"{name}_1.0.tar.gz", files)


def install_r(bt, extensions):
    install(bt, "Bundle", extensions, exts_defaultclass="RPackage")


def r_answer(bt, name):
    return bt.shell(f"module load demo; R -s -e 'cat({name}::answer)'")


def test_an_r_build_finds_an_earlier_package_in_whatever_way_it_looks(bt):
    seekers = [
        r_package(bt, name, f"answer <- sapply(c('early', 'late'), function(name) {lookup})")
        for name, lookup in R_LOOKUPS.items()
    ]
    install_r(bt, [r_package(bt, "early", after=[*R_LOOKUPS, "late"]), *seekers, r_package(bt, "late")])
    assert {name: r_answer(bt, name) for name in R_LOOKUPS} == dict.fromkeys(R_LOOKUPS, "TRUE FALSE")


def test_a_path_that_an_r_package_keeps_is_the_one_in_the_prefix(bt):
    user = r_package(bt, "user", "answer <- system.file(package = 'needed')", fields="Imports:\n  needed (>= 1.0)\n")
    install_r(bt, [r_package(bt, "slow", after=["user"]), r_package(bt, "needed"), user])
    assert r_answer(bt, "user") == str(bt.software("demo/1.0/needed"))
    assert builds(bt, "needed") == 1


def perl_module(bt, name, answer="0", after=(), meta=(), more=""):
    script = f"""use ExtUtils::MakeMaker;
system('sh', '-c', q{{{until_built(bt, after)}}}) == 0 or die;
my $answer = join ' ', map {{ $_ ? 'yes' : 'no' }} {answer};
open F, '>lib/{name}.pm'; print F "package {name}; sub answer {{ '$answer' }} 1;"; close F;
open F, '>>{bt.top}/built-{name}'; print F 'x'; close F;
WriteMakefile(NAME => '{name}', VERSION => '1.0');
{more}"""
    # In a file of its own, since a name that stands in Makefile.PL is waited for.
    files = {"Makefile.PL": "do './steps' or die $@;", "steps": f"{script}\n1;", f"lib/{name}.pm": "", **dict(meta)}
    return name, "1.0", bt.source(f"{name}-1.0.tar.gz", files)


def perl_answer(bt, name):
    return bt.shell(f"module load demo; perl -M{name} -e 'print {name}::answer'")


def test_a_perl_build_finds_an_earlier_module_in_whatever_way_it_looks(bt):
    def answer(lookup):
        return ", ".join(f"scalar({lookup.replace('EMAN', name[::-1])})" for name in ("Early", "Late"))

    seekers = [perl_module(bt, name, answer(lookup)) for name, lookup in PERL_LOOKUPS.items()]
    early = perl_module(bt, "Early", after=[*PERL_LOOKUPS, "Late"])
    install(bt, "PerlBundle", [early, *seekers, perl_module(bt, "Late")])
    assert {name: perl_answer(bt, name) for name in PERL_LOOKUPS} == dict.fromkeys(PERL_LOOKUPS, "yes no")
    listed = next(bt.software("demo/1.0/lib").rglob("Late/.packlist")).read_text().split()
    assert listed == [str(next(bt.software("demo/1.0/lib").rglob("Late.pm")))]


@pytest.mark.parametrize(
    "declaration",
    [
        {"META.json": json.dumps({"prereqs": {"configure": {"requires": {"Needed": "0"}}}})},
        {"META.yml": "---\nbuild_requires:\n  Needed: 0\n"},
        {"Makefile.PL": "my $file = 'Needed.pm';\ndo './steps' or die $@;"},
    ],
)
def test_a_module_that_a_perl_distribution_names_is_there_for_a_file_test(bt, declaration):
    extensions = [
        perl_module(bt, "Slow", after=["User"]),
        perl_module(bt, "Needed"),
        perl_module(bt, "User", 'scalar grep { -e "$_/Needed.pm" } @INC', meta=declaration),
    ]
    install(bt, "PerlBundle", extensions)
    assert (perl_answer(bt, "User"), builds(bt, "User")) == ("yes", 1)


def test_perl_modules_that_register_themselves_in_one_file_do_so_in_order(bt):
    """XML::SAX's parsers do this."""

    def parser(name):
        rule = f"install ::\\n\\tmkdir -p \\$(PREFIX); echo {name} >> \\$(PREFIX)/parsers\\n"
        return perl_module(bt, name, more=f'sub MY::postamble {{ "{rule}" }}')

    install(bt, "PerlBundle", [parser("First"), perl_module(bt, "Other"), parser("Second")])
    assert bt.software("demo/1.0/parsers").read_text().split() == ["First", "Second"]
