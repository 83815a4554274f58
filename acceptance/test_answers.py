"""`bt show` and `bt plan` beside what EasyBuild 5.4.1 gave. ANSWERS names the folder with those values."""

import gzip
import json
import os
from pathlib import Path

from support.easybuild import CORPUS, public

ANSWERS = Path(os.environ.get("ANSWERS", "answers"))


def test_every_recipe_is_read_as_easybuild_reads_it(bt):
    wanted = [json.loads(line) for line in gzip.decompress((ANSWERS / "recipes.jsonl.gz").read_bytes()).splitlines()]
    paths = {path.name: path.relative_to(CORPUS) for path in CORPUS.glob("*/*/*.eb")}
    shown = bt("show", "--json", *(paths[each["file"]] for each in wanted), cwd=CORPUS).stdout.splitlines()
    differences = [
        (theirs["file"], key, value, ours[key])
        for theirs, ours in zip(wanted, map(json.loads, shown), strict=True)
        for key, value in theirs.items()
        if value is not None and (sorted(value) != sorted(ours[key]) if "dependencies" in key else value != ours[key])
    ]
    assert not differences, "\n".join([f"{len(differences)} differ", *map(str, differences[:40])])


def test_each_plan_has_the_modules_of_easybuilds(bt):
    wanted = [json.loads(line) for line in (ANSWERS / "plans.jsonl").read_text().splitlines()]
    assert wanted
    for each in wanted:
        plan = bt.json("plan", public(each["file"]), status=None)
        assert sorted(package["module"] for package in plan["packages"]) == each["modules"], each["file"]
