import zipfile

import pytest
from support.sandbox import sha256

from buildtool.base.errors import ExternalError
from buildtool.sources.pinning import _pinned

URL = "file:///wheels/a-1%2Bcpu-py3-none-any.whl"


@pytest.mark.parametrize("archive", [{"hash": "sha256=ab"}, {"hashes": {"md5": "cd", "sha256": "ab"}}])
def test_the_reports_of_pip_before_and_after_23_1_give_the_same_pin(archive):
    assert _pinned({"url": URL, "archive_info": archive}) == ("a-1+cpu-py3-none-any.whl", "ab")


def test_a_wheel_without_a_sha256_is_named():
    with pytest.raises(ExternalError, match="no SHA-256 for a-1"):
        _pinned({"url": URL, "archive_info": {"hash": "md5=cd"}})


def test_checksums_writes_the_wheels_that_requirements_take(bt):
    wheels = {}
    for name, requires in (("top", "Requires-Dist: below\n"), ("below", "")):
        with zipfile.ZipFile(path := bt.sources / f"{name}-1.0-py3-none-any.whl", "w") as wheel:
            wheel.writestr(f"{name}.py", "")
            wheel.writestr(
                f"{name}-1.0.dist-info/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n{requires}"
            )
            wheel.writestr(
                f"{name}-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
            )
            wheel.writestr(f"{name}-1.0.dist-info/RECORD", "")
        wheels[path.name] = sha256(path.read_bytes())
    recipe = bt.recipe("top", easyblock="PythonWheels", requirements=["top"])
    assert "write them with: bt checksums" in bt("plan", recipe, status=2).stderr
    written = bt.json("checksums", recipe, env={"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(bt.sources)})
    assert written["recipes"][0]["written"] == wheels
    bt("install", recipe)
    assert bt.shell("module load top; python3 -c 'import below, top; print(1)'") == "1\n"
