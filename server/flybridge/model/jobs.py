"""A session's background jobs, and whether it waits for one when its turn ends."""

import re
from collections.abc import Collection
from typing import NamedTuple

_SERVICE = re.compile(
    r"(?<![/\\])\b(?:dev|serve|servers?|runserver|watch|nodemon|uvicorn|gunicorn|daemon|tunnel|port-forward)\b(?![/\\])"
    r"|\b(?:npm|pnpm|yarn|bun) (?:run )?start\b|\btail -[fF]\b|\bcompose up\b",
    re.IGNORECASE,
)


class Job(NamedTuple):
    """Work that a host runs beside a session, and at whose end it wakes the session. A sub-agent is none."""

    id: str
    what: str  # its command, or else its description

    @property
    def is_endless(self) -> bool:
        """True if it looks like a server or a watcher, which runs until it is stopped."""
        return bool(_SERVICE.search(self.what))


def is_any_awaited(jobs: Collection[Job], earlier_ids: Collection[str]) -> bool:
    """True if one of the jobs is new in this turn and will end.

    An earlier job does not count, so that a server which is not known as one cannot hide every later turn's end.
    """
    return any(job.id not in earlier_ids and not job.is_endless for job in jobs)
