"""Past a limit comes a quick refusal, within a cap on memory and time."""

import gzip
import resource

import pytest
from support.sandbox import sha256

from buildtool.sources import unpack


def capped():
    resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


@pytest.mark.parametrize(
    "text",
    [
        "#" * 3 * 2**20,
        "x = 'x' * 10**10",
        "x = [1]\nfor y in x: x.append(y)",
        "x = []\nfor y in range(99): x = [x, x]",
        "x = " + "[" * 5000 + "]" * 5000,
        "x = " + "1 + " * 100_000 + "1",
        "x = 9 ** 9 ** 9",
        "x = '%999999999999d' % 1",
    ],
    ids=range(8),
)
def test_a_recipe(bt, text):
    said = bt("plan", bt.recipe(text=text), status=2, preexec_fn=capped).stderr
    assert "demo-1.0.eb" in said
    assert "limit" in said or "too many nested" in said


def test_a_source_that_unpacks_without_end(bt):
    data = gzip.compress(bytes(2**24)) * (unpack.ALWAYS_ALLOWED_BYTES // 2**24 + 2)
    (bt.sources / "zeros.gz").write_bytes(data)
    path = bt.recipe(sources=["zeros.gz"], checksums=[sha256(data)])
    assert "unpacks to more than its limit" in bt("install", path, status=2, preexec_fn=capped).stderr
    bt("clean")
