"""What goes into a pull request: recipes and their patches, each in its folder, and the words that go with them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from buildtool.base.errors import UsageError
from buildtool.base.frozen import Frozen
from buildtool.forge.target import EASYBLOCKS
from buildtool.plan.checks.lint import Finding, file_name_of, lint
from buildtool.recipes.catalog import Catalog
from buildtool.recipes.extensions import patches_of
from buildtool.recipes.recipe import Recipe
from buildtool.recipes.search_path import letter
from buildtool.reports.markdown import plain
from buildtool.sources.source_path import beside_recipe, by_name

PATCH_SUFFIXES = (".patch", ".diff")
_NAMED_IN_TITLE = 3
_MOST_TITLE, _MOST_BODY = 250, 60_000


class Contribution(Frozen):
    recipes: tuple[Recipe, ...]
    files: dict[str, Path]
    """The local files, by their paths in the repository."""
    findings: tuple[Finding, ...]

    @property
    def title(self) -> str:
        if not self.recipes:
            return f"Update {', '.join(path.name for path in self.files.values())}"[:_MOST_TITLE]
        classes = _joined(recipe["moduleclass"] for recipe in self.recipes)
        toolchains = _joined("/".join(recipe.toolchain) for recipe in self.recipes)
        names = list(dict.fromkeys(f"{recipe.name} v{recipe.version}" for recipe in self.recipes))
        listed = ", ".join(names[:_NAMED_IN_TITLE])
        if len(names) > _NAMED_IN_TITLE:
            listed += ", ..."
        return f"{{{classes}}}[{toolchains}] {listed}"[:_MOST_TITLE]

    def body(self, description: str) -> str:
        own = dict.fromkeys(plain(recipe["description"]) for recipe in self.recipes)
        return "\n\n".join(["(created using `bt --new-pr`)", *([description] if description else own)])[:_MOST_BODY]


def gather(paths: Sequence[Path], catalog: Catalog, top: str, theirs: Path | None) -> Contribution:
    """The contribution that these files make. `top` is the target's folder of recipes, and `theirs` a copy of it."""
    recipes = tuple(catalog.read(path) for path in paths if path.suffix == ".eb")
    others = {path.name: path for path in paths if path.suffix != ".eb"}
    files: dict[str, Path] = {}

    def add(destination: str, path: Path) -> None:
        if files.setdefault(destination, path).read_bytes() != path.read_bytes():
            raise UsageError(f"{files[destination]} and {path} would both become {destination}; name one of them")

    for recipe in recipes:
        add(f"{top}{letter(recipe.name)}/{recipe.name}/{file_name_of(recipe)}", recipe.path)
        for patch in patches_of(recipe):
            if path := others.get(Path(patch.filename).name) or beside_recipe(patch, recipe.path, ()):
                add(top + by_name(patch), path)
    for name, path in others.items():
        if path not in files.values():
            add(EASYBLOCKS + name if path.suffix == ".py" else top + _folder_of_users(path, theirs) + name, path)
    collections = [*(path.parent for path in others.values()), *([theirs] if theirs else catalog.collections)]
    # A recipe gets its right name on the way in.
    findings = [each for recipe in recipes for each in lint(recipe, collections) if each.rule != "file-name"]
    return Contribution(recipes, files, (*findings, *_lost_patches(recipes, collections)))


def _lost_patches(recipes: Iterable[Recipe], collections: Sequence[Path]) -> Iterator[Finding]:
    """The patches that a reviewer would lack, though the author's source path may have them by checksum."""
    for recipe in recipes:
        for patch in patches_of(recipe):
            if patch.checksums and not beside_recipe(patch, recipe.path, collections):
                message = f"{patch.filename} is neither beside the recipe nor on the target branch"
                text = recipe.describe("patches", message, "add it to the files", near=patch.filename)
                yield Finding("patch", text, blocks=patch.filename.startswith(f"{recipe.name}-") or not patch.urls)


def _folder_of_users(patch: Path, theirs: Path | None) -> str:
    """Where the target keeps the recipes that use a patch."""
    mention = re.compile(rb"['\"]" + re.escape(patch.name.encode()) + rb"['\"]")
    if theirs:
        for path in sorted(theirs.glob("*/*/*")):
            if path.name == patch.name or (path.suffix == ".eb" and mention.search(path.read_bytes())):
                return f"{path.parent.relative_to(theirs)}/"
    raise UsageError(f"no recipe uses {patch}, so it has no folder to go to; name its recipe too")


def _joined(words: Iterable[str]) -> str:
    return ",".join(sorted(set(words)))
