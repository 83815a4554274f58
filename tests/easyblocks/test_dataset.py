import os
from pathlib import Path

import pytest
from support.easybuild import eb
from support.sandbox import sha256, write_files


def contents(top):
    paths = (Path(folder, name) for folder, _, names in os.walk(top) for name in names)
    files = {str(path.relative_to(top)): path.read_bytes() for path in paths}
    return {name: data for name, data in files.items() if not name.startswith((".bt/", "easybuild/"))}


@pytest.mark.parametrize("extract", [True, False])
def test_a_data_set_has_the_files_that_easybuild_gives_it(bt, extract):
    archive = bt.source("set.tar.gz", {"a": "1", "below/b": "2"}, "set")
    write_files(bt.sources, {"raw/weights_v1": "3"})
    path = bt.recipe(
        easyblock="Dataset",
        data_sources=["set.tar.gz", {"filename": "raw/weights_v1", "extract_cmd": "cp %s weights"}],
        checksums=[*archive["checksums"], sha256(b"3")],
        extract_sources=extract,
        sanity_check_paths={"files": ["weights" if extract else "set.tar.gz"], "dirs": []},
    )
    eb(bt, path, f"--installpath={bt.top}/theirs")
    bt("install", path)
    assert contents(bt.software("demo/1.0")) == contents(bt.top / "theirs/data/demo/1.0")
