import pytest

from buildtool.errors import SurroundingsError
from buildtool.sources.pinning import _pinned

URL = "file:///wheels/a-1%2Bcpu-py3-none-any.whl"


@pytest.mark.parametrize("archive", [{"hash": "sha256=ab"}, {"hashes": {"md5": "cd", "sha256": "ab"}}])
def test_the_reports_of_pip_before_and_after_23_1_give_the_same_pin(archive):
    assert _pinned({"url": URL, "archive_info": archive}) == ("a-1+cpu-py3-none-any.whl", "ab")


def test_a_wheel_without_a_sha256_is_named():
    with pytest.raises(SurroundingsError, match="no SHA-256 for a-1"):
        _pinned({"url": URL, "archive_info": {"hash": "md5=cd"}})
