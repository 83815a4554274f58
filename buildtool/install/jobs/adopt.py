"""`--module-only`: check what is in a prefix, and give it a receipt and a module file."""

import os

from buildtool.install.build_directory import build_directory, working_in
from buildtool.install.build_spec import foundation_of, spec_for_building
from buildtool.install.child import run_without_prefix
from buildtool.install.job import Job
from buildtool.install.receipts import keep_evidence, make_receipt
from buildtool.pipeline.build_spec import Built
from buildtool.pipeline.jobs import adopt as pipeline
from buildtool.store.layout import OWN
from buildtool.store.manifest import not_as_installed
from buildtool.store.receipt import receipt_path


def adopt(job: Job) -> None:
    """There is no transaction: until the module file follows the receipt, a plan sees it as stale."""
    work, foundation = build_directory(job.settings, job.layout, job.module), foundation_of(job)
    with working_in(job, work):
        built = run_without_prefix(job, pipeline.adopt, Built, spec_for_building(job, work, foundation, ()))
        receipt = make_receipt(job, os.urandom(16).hex(), built, foundation, job.prefix, (), 0)
        if not (job.prefix / OWN).exists():
            keep_evidence(job, job.prefix, (), not_as_installed(job.prefix))
        receipt.write(receipt_path(job.prefix))
        job.warn(job.module_file(receipt).publish())
