"""What a finished build leaves in its prefix about itself."""

import os
import shutil
from collections.abc import Collection, Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from buildtool import __version__
from buildtool.base.redaction import without_passwords
from buildtool.install.build_spec import Foundation
from buildtool.install.job import Job
from buildtool.node.system import os_name
from buildtool.pipeline.build_spec import Built
from buildtool.plan.decision import Adopt
from buildtool.plan.fingerprint import key_of
from buildtool.recipes.authoring.overrides import as_built
from buildtool.recipes.extensions import extensions_of, files_of, parts_in_words, patches_of
from buildtool.recipes.parameters import OF_THE_MODULE
from buildtool.sources.fetch import Fetched
from buildtool.store.fingerprint import format_1_digests
from buildtool.store.layout import OWN
from buildtool.store.libraries import links_of
from buildtool.store.manifest import write_manifest
from buildtool.store.permissions import apply_permissions
from buildtool.store.receipt import Receipt, extension_entry


def make_receipt(
    job: Job, id: str, built: Built, foundation: Foundation, tree: Path, sources: Sequence[Fetched], seconds: float
) -> Receipt:
    package, recipe, links = job.package, job.recipe, links_of(tree)
    receipt = Receipt(
        id=id,
        module=job.module,
        version=recipe.version,
        versionsuffix=recipe.versionsuffix,
        fingerprint=job.fingerprint.replace(builds=foundation.builds),
        key=key_of(package, job.fingerprint),
        recipe=_recipe_path(job),
        sources={source.filename: source.sha256 for source in sources},
        dependencies=job.modules(package.dependencies),
        builddependencies=job.modules(package.builddependencies),
        left_out=package.left_out,
        links=tuple(each for each in job.layout.modules_holding(links.paths) if each != job.module),
        host_libraries=tuple(sorted(links.host_libraries)),
        environment=built.environment,
        hostname=os.uname().nodename,
        os=os_name(),
        cpu_target=built.cpu_target,
        installed_at=_now(),
        seconds=round(seconds, 1),
        bt_version=__version__,
        host=foundation.host,
        build_host=foundation.build_host,
        extensions=tuple(map(extension_entry, extensions_of(recipe))),
        parts=parts_in_words(recipe),
        pull_request=job.pull_request,
    )
    if package.whole_build:
        return receipt
    if not (old := package.install.receipt if package.install else None):
        # Someone else built it, and is taken to have done so from what the recipe now names.
        assumed = {each.filename: each.checksums[0] for each in files_of(recipe) if each.checksums}
        build = package.install.build_id if package.install else ""
        return receipt.replace(sources=assumed | receipt.sources, adopted=True, build=build)
    # What stands on it finds the files that it was built on, so it is the same build.
    same = old.replace(id=id, build=old.build_id, key="", environment=built.environment)
    same = same.replace(pull_request=job.pull_request)
    if isinstance(package.decision, Adopt):  # Whatever else has changed in the recipe still makes the install outdated.
        return _with_parameters(same, job, OF_THE_MODULE)
    extended = _with_parameters(same, job, {*old.parameters, *receipt.parameters})
    taken = {name: getattr(receipt, name) for name in ("extensions", "parts", "links", "host_libraries", "host")}
    return extended.replace(**taken, sources=old.sources | receipt.sources, seconds=old.seconds + receipt.seconds)


def _with_parameters(receipt: Receipt, job: Job, names: Collection[str]) -> Receipt:
    """The receipt, with the named parameters as the recipe has them now."""
    now = job.fingerprint.parameters if receipt.fingerprint else format_1_digests(job.recipe)
    parameters = {name: each for name, each in receipt.parameters.items() if name not in names}
    parameters |= {name: each for name, each in now.items() if name in names}
    if not receipt.fingerprint:
        return receipt.replace(inputs=parameters)
    return receipt.replace(fingerprint=receipt.fingerprint.replace(parameters=parameters))


def restored_receipt(job: Job, cached: Receipt, id: str) -> Receipt:
    built_at = cached.built_at or cached.installed_at
    return cached.replace(
        id=id, build=cached.build_id, built_at=built_at, installed_at=_now(), recipe=_recipe_path(job)
    )


def _recipe_path(job: Job) -> str:
    """Where the recipe is maintained. The copy in a prefix does not count, since nobody updates that."""
    path = os.path.abspath(job.recipe.path)
    if Path(path).is_relative_to(job.prefix):
        return job.package.install.receipt.recipe if job.package.install and job.package.install.receipt else ""
    return path


def _now() -> str:
    """The time, finer than the seconds of format 1, so that a later install always compares as later."""
    return datetime.now(UTC).isoformat(timespec="microseconds")


def keep_evidence(job: Job, tree: Path, sources: Sequence[Fetched], others: Mapping[str, Any]) -> None:
    """Put the recipe, patches, log and manifest into the tree. `others` are files that are not as bt installed them."""
    own, log = tree / OWN, job.log
    own.mkdir(exist_ok=True)
    text = as_built(job.recipe, {source.filename: source.sha256 for source in sources})
    (own / f"{job.module.replace('/', '-')}.eb").write_text(without_passwords(text), encoding="utf-8")
    patches = {patch.filename for patch in patches_of(job.recipe)}
    for source in (each for each in sources if each.filename in patches):
        shutil.copyfile(source.path, own / Path(source.filename).name)
    with open(log.path, "rb") as new, open(own / "build.log", "ab") as kept:
        shutil.copyfileobj(new, kept)
    if not isinstance(job.package.decision, Adopt):  # Then its files are someone else's, and bt does not change them.
        apply_permissions(tree, job.settings, others)
    write_manifest(tree, others)
