"""The warning in a reply about task areas that match no path."""

from collections.abc import Sequence

from flybridge.changes.diffs import attribution
from flybridge.model.record import Document
from flybridge.model.scope import no_match
from flybridge.model.task import Task
from flybridge.model.wording import one_line
from flybridge.store.store import Store


def area_warnings(store: Store, tasks: Sequence[Task]) -> Document:
    """Return the reply fields that warn about the tasks' areas that match no path. Empty if all areas match."""
    if not (unmatched := attribution.unmatched_areas(store.folder, tasks)):
        return {}
    return {"unmatched_areas": [one_line(area, 100) for area in unmatched[:20]], "warnings": [no_match(unmatched)]}
