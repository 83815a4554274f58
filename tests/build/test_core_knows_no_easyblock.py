import ast
import re

from support.sandbox import ROOT


def test_no_easyblocks_name_occurs_in_the_core():
    trees = [ast.parse(path.read_text()) for path in (ROOT / "easyblocks").glob("*.py")]
    names = {each.name for tree in trees for each in tree.body if isinstance(each, ast.ClassDef)}
    names = {name for name in names if not name.startswith("_")}
    assert {"ConfigureMake", "EB_GCC"} <= names
    word = re.compile(rf"\b({'|'.join(names)}|EB_[A-Za-z0-9]\w*)\b")
    found = [
        f"{path.relative_to(ROOT)}:{number}: {match[0]}"
        for path in (ROOT / "buildtool").rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
        for number, line in enumerate(path.read_text().splitlines(), 1)
        if (match := word.search(line))
    ]
    assert not found
