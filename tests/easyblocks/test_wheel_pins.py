"""The wheels of a PythonWheels recipe must meet its requirements."""

import zipfile

import pytest


def wheel(bt, version):
    with zipfile.ZipFile(bt.sources / f"top-{version}-py3-none-any.whl", "w") as archive:
        archive.writestr("top.py", f"print({version!r})")
        archive.writestr(f"top-{version}.dist-info/METADATA", f"Metadata-Version: 2.1\nName: top\nVersion: {version}\n")
        archive.writestr(
            f"top-{version}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
        )
        archive.writestr(f"top-{version}.dist-info/RECORD", "")


def test_a_new_version_is_refused_until_its_wheels_are_pinned(bt):
    bt.env |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(bt.sources)}
    wheel(bt, "1.0"), wheel(bt, "2.0")
    path = bt.recipe("top", easyblock="PythonWheels", requirements=["top==%(version)s"])
    bt("checksums", path)
    mismatch = "'wheels' has top 1.0, which does not meet the requirement top==2.0"
    said = bt("install", path, "--try-software-version=2.0", status=2).stderr
    assert (mismatch in said, "bt checksums --force" in said) == (True, True), said
    path.write_text(path.read_text().replace("version = '1.0'", "version = '2.0'"))
    assert f"{mismatch}; pin them anew with: bt checksums --force" in bt("install", path, status=2).stderr
    bt("checksums", "--force", path)
    bt("install", path)
    assert bt.shell("module load top/2.0; python3 -c 'import top'") == "2.0\n"


@pytest.mark.parametrize(
    ("requirement", "problem"),
    [
        ("My.Top[extra]>=1.0rc1", ""),
        ("my-top==1.0rc2", ""),
        ("absent; sys_platform == 'win32'", ""),
        ("./my_top-1.0rc2+cpu-py3-none-any.whl", ""),
        ("absent", "'wheels' has none for the requirement absent"),
        ("my-top<0.9; sys_platform == 'linux'", "does not meet the requirement"),
    ],
)
def test_requirements_are_read_as_pip_reads_them(bt, requirement, problem):
    wheels = [("my_top-1.0rc2+cpu-py3-none-any.whl", "0" * 64)]
    path = bt.recipe(easyblock="PythonWheels", requirements=[requirement], wheels=wheels)
    assert problem in bt("plan", path, status=2 if problem else 0).stderr


def test_another_version_cannot_be_tried_where_the_requirements_do_not_follow_it(bt):
    path = bt.recipe(easyblock="PythonWheels", requirements=["top"], wheels=[("top-1.0-py3-none-any.whl", "0" * 64)])
    said = bt("plan", path, "--try-software-version=2.0", status=2).stderr
    assert "2.0 would be built from top-1.0-py3-none-any.whl" in said
