"""What a reply says of the areas that tasks were given."""

from collections.abc import Sequence

from flybridge.changes.diffs import attribution
from flybridge.model.record import Document
from flybridge.model.scope import no_match
from flybridge.model.task import Task
from flybridge.model.wording import one_line
from flybridge.store.store import Store


def on_areas(store: Store, tasks: Sequence[Task]) -> Document:
    """The fields that tell of areas which match no path, if there are any."""
    if not (unmatched := attribution.unmatched_areas(store.folder, tasks)):
        return {}
    return {"unmatched_areas": [one_line(area, 100) for area in unmatched[:20]], "warnings": [no_match(unmatched)]}
