"""Telling from the log whether a pass was on a detour, by the rule with which the state of the tests leaves it out."""

from pathlib import Path

from flybridge.authorship import journal
from flybridge.evidence.rules import suite_state
from flybridge.evidence.rules.suite_state import Change
from flybridge.evidence.run_log import RunLog
from flybridge.model.event import Event
from flybridge.model.file_roles import is_code
from flybridge.store.store import Store


class Detours:
    """Reads each checkout's changes once, so it serves for one look at the board."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._changes: dict[Path, list[Change]] = {}

    def holds(self, failed: Event, passed: Event) -> bool:
        """True if the later of two runs saw other code than the failure did, and that code has since come back."""
        log = RunLog(self._store, failed.time)
        failure, run = log.logged(failed), log.logged(passed)
        if not (failure and run and run.source.checkout):
            return False
        return suite_state.is_on_detour(run.run, failure.run, self._changes_in(run.source.checkout))

    def _changes_in(self, checkout: Path) -> list[Change]:
        if checkout not in self._changes:
            changes = []
            for path, versions in journal.read(self._store.folder.path, checkout).files.items():
                if is_code(path):
                    made = (one for one in versions if any(author.kind != "earlier" for author in one.authors))
                    changes += [Change(path, one.changed_at, one.old, one.new, by="") for one in made]
            self._changes[checkout] = sorted(changes, key=lambda change: change.time)
        return self._changes[checkout]
