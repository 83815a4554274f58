"""What a finished build leaves in its prefix about itself."""

import os
import shutil
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from buildtool import __version__
from buildtool.build.assignment import Assignment
from buildtool.build.pipeline import Built
from buildtool.node.system import os_name
from buildtool.recipes.parameters import OF_THE_MODULE
from buildtool.recipes.parts import extensions_of, files_of, patches_of
from buildtool.recipes.trying import as_built
from buildtool.sources.fetch import Fetched
from buildtool.store.layout import OWN
from buildtool.store.manifest import write_manifest
from buildtool.store.permissions import apply_permissions
from buildtool.store.receipt import Receipt, extension_entry, inputs_of


def make_receipt(job: Assignment, id: str, built: Built, sources: Sequence[Fetched], seconds: float) -> Receipt:
    package, recipe = job.package, job.recipe
    receipt = Receipt(
        id=id,
        module=job.module,
        version=recipe.version,
        versionsuffix=recipe.versionsuffix,
        inputs=inputs_of(recipe),
        sources={source.filename: source.sha256 for source in sources},
        dependencies=job.modules(package.dependencies),
        builddependencies=job.modules(package.builddependencies),
        environment=built.environment,
        hostname=os.uname().nodename,
        os=os_name(),
        cpu_target=built.cpu_target,
        installed_at=datetime.now(UTC).isoformat(timespec="seconds"),
        seconds=round(seconds, 1),
        bt_version=__version__,
        key=job.key,
        host=built.host,
        build_host=built.build_host,
        extensions=tuple(map(extension_entry, extensions_of(recipe))),
    )
    if package.extent == "whole":
        return receipt
    if not (old := package.install and package.install.receipt):
        # Someone else built it, and is taken to have done so from what the recipe now names.
        assumed = {each.filename: each.checksums[0] for each in files_of(recipe) if each.checksums}
        return receipt.replace(sources=assumed | receipt.sources)
    if package.extent == "extensions":
        return receipt.replace(sources=old.sources | receipt.sources, seconds=old.seconds + receipt.seconds)
    # Nothing was built, so whatever else has changed in the recipe still makes the install outdated.
    inputs = {name: each for name, each in old.inputs.items() if name not in OF_THE_MODULE}
    inputs |= {name: each for name, each in receipt.inputs.items() if name in OF_THE_MODULE}
    return old.replace(id=id, key="", inputs=inputs, environment=built.environment)


def restored_receipt(cached: Receipt, id: str) -> Receipt:
    return cached.replace(id=id, installed_at=datetime.now(UTC).isoformat(timespec="seconds"))


def keep_evidence(job: Assignment, tree: Path, sources: Sequence[Fetched], others: Mapping[str, Any]) -> None:
    """`others` are the files that were there before, and are not as bt installed them."""
    own, log = tree / OWN, job.channels.log
    own.mkdir(exist_ok=True)
    text = as_built(job.recipe, {source.filename: source.sha256 for source in sources})
    (own / f"{job.module.replace('/', '-')}.eb").write_text(log.secrets.mask(text), encoding="utf-8")
    patches = {patch.filename for patch in patches_of(job.recipe)}
    for source in (each for each in sources if each.filename in patches):
        shutil.copyfile(source.path, own / Path(source.filename).name)
    with open(log.path, "rb") as new, open(own / "build.log", "ab") as kept:
        shutil.copyfileobj(new, kept)
    if job.package.extent != "module":  # Then its files are someone else's, and bt does not change them.
        apply_permissions(tree, job.settings)
    write_manifest(tree, others)
