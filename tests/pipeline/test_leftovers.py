"""Nothing that is installed needs the build directory."""

import os
import shutil
import subprocess

import pytest

PIP_FORM = """printf '%s\\n' '#!/bin/sh' "'''exec' \\"$(which python)\\" \\"\\$0\\" \\"\\$@\\"" "' '''" 'print(1)'"""


def installing(bt, command, **parameters):
    """The command runs in the build directory, and `$P` is a folder deep in the prefix."""
    setup = "P=%(installdir)s/libexec/deep; mkdir -p $P"
    return bt.recipe(postinstallcmds=[f"{setup}; {command}; chmod -f 555 $P/script || true"], **parameters)


@pytest.mark.parametrize(
    "command",
    [
        'printf "#!$(which python) -E\\nprint(1)\\n" > $P/script',
        'printf "#!/usr/bin/env $(which python3)\\nprint(1)\\n" > $P/script',
        f"{PIP_FORM} > $P/script",
        'printf "#!/bin/sh\\n  $(which python) -c print\\(1\\)\\n" > $P/script',
        'ln -s /bin/sh mysh; printf "#!$PWD/mysh\\necho 1\\n" > $P/script',
        'ln -s $(which python) $P/python; printf "#!$P/python\\nprint(1)\\n" > $P/script',
        'printf "#!$(which python)\\nprint(1)\\n" > made; ln -s $PWD/made $P/script',
        'printf "#!/bin/sh\\necho 1\\n" > made; ln -sr made $P/script',
        'printf "#!/bin/sh\\nLD=$(which ld)\\n\\$LD -v > /dev/null && echo 1\\n" > $P/script',
    ],
)
@pytest.mark.parametrize("linked", [False, True], ids=["", "through a link"])
def test_a_script_runs_once_the_build_directory_is_gone(bt, command, linked):
    if linked:
        (bt.top / "disk").mkdir()
        (bt.top / "scratch").symlink_to("disk")
    path = installing(bt, command, allow_system_deps=[("Python", "3")])
    bt("install", path, f"--buildpath={bt.top}/scratch")
    script = bt.software("demo/1.0/libexec/deep/script")
    assert os.listdir(bt.top / "scratch") == []
    assert (subprocess.check_output([script], text=True), script.stat().st_mode & 0o777) == ("1\n", 0o555)
    assert bt("verify").stdout == "demo/1.0: intact\n"


def test_a_makefile_for_later_builds_names_the_real_linker(bt):
    bt("install", installing(bt, 'echo "LD = $(which ld)" > $P/Makeconf'))
    linker = shutil.which("ld", path=bt.env["PATH"])
    assert bt.software("demo/1.0/libexec/deep/Makeconf").read_text() == f"LD = {linker}\n"


@pytest.mark.parametrize(
    ("command", "fault"),
    [
        ('cp /bin/sh mysh; echo "#!$PWD/mysh" > $P/script', "libexec/deep/script runs {work}"),
        ('printf "#!/bin/sh\\nexec $PWD/real\\n" > $P/script', "libexec/deep/script runs {work}"),
        ("ln -s $PWD $P/data", "libexec/deep/data is a link to {work}"),
        ("ln -s $PWD/none $P/data", "libexec/deep/data is a link to {work}"),
        ("mkdir $P/site-packages; pwd > $P/site-packages/a.pth", "a.pth has Python import from {work}"),
        ("realpath --relative-to=$P . > $P/a.egg-link", "a.egg-link has Python import from {work}"),
        (
            "mkdir $P/site-packages; echo \"MAPPING = {'a': '$PWD/a'}\" > $P/site-packages/__editable___a_finder.py",
            "__editable___a_finder.py has Python import from {work}",
        ),
    ],
)
def test_what_cannot_be_mended_fails_the_install_and_is_named(bt, command, fault):
    said = bt("install", installing(bt, command), f"--buildpath={bt.top}/scratch", status=1).stderr
    assert "the install needs the build directory" in said
    assert fault.format(work=bt.top / "scratch/demo-1.0-") in said
    assert not bt.software("demo/1.0").exists()


def test_a_mention_of_the_build_directory_is_left_alone(bt):
    script = '"#!/bin/sh\\n# Made in $PWD\\nif false; then\\n  exec $PWD/a\\nfi\\nexec env MADE=$PWD echo 1\\n"'
    command = f"printf {script} > $P/script; which ld | tee $P/build.log $P/weights.pth"
    bt("install", installing(bt, command), f"--buildpath={bt.top}/scratch")
    folder = bt.software("demo/1.0/libexec/deep")
    assert all(f"{bt.top}/scratch/" in (folder / name).read_text() for name in ("script", "build.log", "weights.pth"))
    assert subprocess.check_output([folder / "script"], text=True) == "1\n"


def test_a_build_in_the_prefix_may_name_its_directory(bt):
    command = 'cp /bin/sh mysh; printf "#!$PWD/mysh\\necho 1\\n" > $P/script; ln -s $PWD $P/top'
    bt("install", installing(bt, command, buildininstalldir=True))
    assert subprocess.check_output([bt.software("demo/1.0/libexec/deep/script")], text=True) == "1\n"
