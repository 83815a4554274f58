"""Every file of every public recipe is looked for where EasyBuild looks for it. With -s, this prints the figures."""

from support import differences
from support.addresses import compare, easybuilds_answers
from support.easybuild import CORPUS


def test_bt_tries_the_addresses_and_folders_that_easybuild_tries(bt):
    answers = easybuilds_answers(bt, sorted(CORPUS.glob("*/*/*.eb")))
    found = list(compare(bt, answers))
    files = [file for answer in answers for file in answer.get("files", ())]
    addresses, paths = (sum(len(set(file[kind])) for file in files) for kind in ("addresses", "paths"))
    lines = [f"{len(answers)} recipes, {len(files)} files, {addresses} addresses, {paths} paths"]
    lines.append(f"{len(answers) - len({each.recipe for each in found})} recipes have no difference")
    exposed = {
        entry.difference: len({each.recipe for each in found if entry.covers(each)})
        for entry in differences.deliberate("addresses")
    }
    print("", *lines, *(f"{count} recipes: {text}" for text, count in exposed.items()), sep="\n")  # noqa: T201
    assert differences.unexplained("addresses", found)[:40] == []
    assert [text for text, count in exposed.items() if not count] == []
