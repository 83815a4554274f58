"""What earlier releases stored opens whole. The samples in tests/formats are never changed, only added to."""

import json
import shutil

import pytest
from support.sandbox import ROOT, sha256

from buildtool.base.frozen import as_plain
from buildtool.binary_cache.entries import CacheEntry
from buildtool.forge.upload import Uploads
from buildtool.install.policy import Reach
from buildtool.pipeline.extensions.record import ExtensionRecord
from buildtool.reports.record import Record
from buildtool.scheduler.slurm.batch import Batch
from buildtool.store import manifest
from buildtool.store.outdated_marks import OutdatedMark
from buildtool.store.receipt import Receipt
from buildtool.store.replaced import Replaced
from buildtool.store.transaction import Journal

SAMPLES = ROOT / "tests" / "formats"
KINDS = {
    "receipt": Receipt,
    "record": Record,
    "journal": Journal,
    "uploads": Uploads,
    "cache-entry": CacheEntry,
    "batch": Batch,
    "replaced": Replaced,
    "outdated": OutdatedMark,
    "reach": Reach,
    "extension": ExtensionRecord,
}


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


@pytest.mark.parametrize("kind", KINDS)
def test_there_is_a_sample_of_the_current_format_and_each_opens_whole(kind):
    assert (SAMPLES / f"{kind}-{KINDS[kind].FORMAT}.json").exists()
    for path in SAMPLES.glob(f"{kind}-*.json"):
        stored = json.loads(path.read_text())
        del stored["format"]
        assert holds(as_plain(KINDS[kind].read(path)), stored)


def test_an_old_install_and_an_old_run_work_through_the_command(bt):
    own = bt.software("demo/1.0/.bt")
    own.mkdir(parents=True)
    (own / "receipt.json").write_text((SAMPLES / "receipt-1.json").read_text().replace("/site/prefix", str(bt.prefix)))
    shutil.copy(SAMPLES / "files-1.jsonl", own / "files.jsonl")
    (own.parent / "data").write_text("data\n")
    (own.parent / "data").chmod(0o644)
    assert bt("verify").stdout == "demo/1.0: intact\n"
    shutil.copy(SAMPLES / "demo-1.0.eb", bt.cwd)
    assert bt.results("install", "demo") == {"demo/1.0": "republished"}
    shutil.copy(SAMPLES / "record-1.json", bt.prefix / "runs/9.json")
    assert "Build succeeded for 1 out of 2" in bt("report", "show").stdout


@pytest.mark.parametrize("sample", ["files-1.jsonl", f"files-{manifest.FORMAT}.jsonl"])
def test_a_list_of_files_opens_whole(tmp_path, sample):
    (tmp_path / ".bt").mkdir()
    shutil.copy(SAMPLES / sample, tmp_path / ".bt/files.jsonl")
    assert manifest.read_manifest(tmp_path).files == {"data": {"mode": 0o644, "size": 5, "sha256": sha256(b"data\n")}}
