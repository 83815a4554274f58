"""The members of a job's group that are built already, and whose new files are not in their prefixes yet."""

from buildtool.base.traversal import closure
from buildtool.install.job import Job
from buildtool.plan.graph import InstallGraph
from buildtool.store.installs import Install
from buildtool.store.receipt import read_receipt
from buildtool.store.recovery import open_transaction
from buildtool.store.transaction import Transaction


def staged_below(job: Job) -> list[Transaction]:
    """The open transactions of those that the job's package is built on."""
    if not job.group:
        return []
    members = [module for module in closure(job.package.needs, job.plan.runs_with) if module in job.plan.together]
    transactions = (open_transaction(job.layout, module) for module in members)
    return [each for each in transactions if each and each.stage.exists()]


def installs_below(job: Job) -> InstallGraph:
    """The installs as the job's build will see them, with each stage in the place of its prefix."""
    receipts = {each.journal.module: read_receipt(each.stage) for each in staged_below(job)}
    installs = InstallGraph(job.layout)
    find_in_prefix = installs.find

    def find(module: str) -> Install | None:
        if receipt := receipts.get(module):
            return Install(module, job.layout.prefix(module), receipt)
        return find_in_prefix(module)

    installs.find = find
    return installs
