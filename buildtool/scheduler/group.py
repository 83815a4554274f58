"""The packages of a run that are installed in one transaction: all of them, or none."""

import os
from collections.abc import Callable, Mapping

from buildtool.base.errors import ExternalError
from buildtool.base.traversal import closure
from buildtool.install.run import Run
from buildtool.plan.graph import InstallGraph
from buildtool.process.events import Event, Notice, Outcome
from buildtool.scheduler.aftermath import previous_install_now
from buildtool.store.locks import Locks, lock_all
from buildtool.store.recovery import holder_of, recover, settle_group

Notify = Callable[[str, Event], None]


class Group:
    def __init__(self, run: Run) -> None:
        self.id = os.urandom(16).hex()
        self._run, self._layout = run, run.layout
        self._members = [module for module in run.plan.packages if module in run.plan.together]
        self._is_locked = False

    def lock(self, notify: Notify) -> Locks:
        """Take every lock of the run. Its workers inherit them, since a member stays locked after its own has ended."""
        plan, layout = self._run.plan, self._layout
        changed = [package.module for package in self._run.todo]
        locks = lock_all(
            layout,
            changed,
            closure(changed, plan.built_on),
            lambda module: notify(module, Notice(f"waiting: it {holder_of(layout, module)}", warning=False)),
        )
        for module in changed:
            for note in recover(layout, module):
                notify(module, Notice(note))
        now = InstallGraph(layout)
        newcomers = set(now.dependents_of(self._members)) - set(plan.installs.dependents_of(self._members))
        if others := sorted(newcomers) or [
            each for each in self._members if now.find(each) != plan.installs.find(each)
        ]:
            locks.close()
            raise ExternalError(f"another run has changed {others[0]} since this one began; run the command again")
        self._is_locked = True
        return locks

    def settle(self, outcomes: Mapping[str, Outcome], notify: Notify) -> dict[str, Outcome]:
        """Commit or undo all members, and give the outcomes that this changes."""
        if not self._is_locked:
            return {}
        results = {module: outcomes[module].result if module in outcomes else "" for module in self._members}
        unbuilt = [module for module, result in results.items() if result not in ("built", "restored")]
        for module, note in settle_group(self._layout, self.id, self._members, commit=not unbuilt):
            notify(module, Notice(note))
        if not unbuilt:
            return {}
        failed = [module for module, outcome in outcomes.items() if outcome.failure]
        changed = {}
        for module, outcome in outcomes.items():
            if outcome.failure:
                changed[module] = outcome.replace(
                    note=previous_install_now(self._layout, self._run.plan.packages[module])
                )
            elif module in results and module not in unbuilt:
                note = f"it was built, and taken back since {(failed or unbuilt)[0]} failed"
                changed[module] = outcome.replace(result="skipped", note=note)
        return changed
