"""Who made a change, and how well that is known: sure, likely or uncertain."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

Grade = Literal["sure", "likely", "uncertain"]
GRADES: tuple[Grade, ...] = ("sure", "likely", "uncertain")


class Author(NamedTuple):
    kind: Literal["agent", "person", "git", "undo", "earlier", "unknown"]
    id: str = ""  # the host's, of an agent; of an undo, its own
    name: str = ""  # that the agent had then
    tasks: tuple[int, ...] = ()  # that it held then


Authors = tuple[Author, ...]  # one, or the candidates
PERSON, GIT, EARLIER = Author("person"), Author("git"), Author("earlier")


class Suspect(NamedTuple):
    """A call that was open when a change was seen, or something else that may have made it."""

    author: Author
    evidence: str = ""  # "spells" if the call's own text has the change, "names" if it names the file as written
    doubt: str = ""  # a key of _REASONS
    outcome: str = "ended"  # of the call; "open" until that is known


class Authorship(NamedTuple):
    authors: Authors
    is_inferred: bool = False  # from the time alone, so that the person may have made it instead
    why: str = ""  # it is not sure


_REASONS = {
    "unnamed": "it changed during a short call that did not name it",
    "several": "several calls ran at once",
    "long": "it changed during a call that took over 10 s",
    "late": "it changed long after the call that names it began",
    "closed": "it was saved again after the call was over",
    "background": "it changed while a command ran in the background",
    "waited": "it may have changed while a permission prompt waited",
    "open": "its call has not returned",
    "abandoned": "its call never returned, and may not have run",
    "unseen": "a hook or a look at the files failed",
    "older": "an earlier version of Flybridge recorded it without evidence",
    "git": "a git operation ran at the same time",
    "earlier": "the file may have been there before",
    "unknown": "a hook failed",
}


def graded(suspects: Sequence[Suspect]) -> Authorship:
    """Return the authorship that these suspects give. With none, the change is the person's."""
    ran = [suspect for suspect in suspects if suspect.outcome != "refused"]
    calls = [suspect for suspect in ran if suspect.author.kind == "agent"]
    others = [suspect.author for suspect in ran if suspect.author.kind != "agent"]
    if not calls:
        is_persons_too = not others or len(ran) < len(suspects)
        return Authorship(_distinct([PERSON, *others] if is_persons_too else others))
    naming = [suspect for suspect in calls if suspect.evidence]
    doubt = next(filter(None, map(_doubt_in, naming or calls)), "")
    if doubt == "older":
        return Authorship(_distinct([*(suspect.author for suspect in calls), *others]), True, _REASONS[doubt])
    if doubt:
        return Authorship(_distinct([*(suspect.author for suspect in calls), PERSON, *others]), True, _REASONS[doubt])
    authors = _distinct([*(suspect.author for suspect in naming or calls), *others])
    if others:
        return Authorship(authors, True, _REASONS.get(others[-1].kind, _REASONS["several"]))
    if len(authors) > 1:
        return Authorship(authors, not naming, _REASONS["several"])
    return Authorship(authors) if naming else Authorship(authors, True, _REASONS["unnamed"])


def _doubt_in(suspect: Suspect) -> str:
    """Return why this call may not have made the change. A call's own text settles that, once it is known to run."""
    if suspect.evidence == "spells":
        return suspect.outcome if suspect.doubt and suspect.outcome != "ended" else ""
    return suspect.doubt if suspect.outcome == "ended" else suspect.outcome


def _distinct(authors: Sequence[Author]) -> Authors:
    return tuple(dict.fromkeys(authors))


class Whose(NamedTuple):
    """Some work: that of these tasks, of an agent, of an agent in these tasks, or of an undo."""

    tasks: frozenset[int] | None = None
    agent: frozenset[str] | None = None  # its host's ids and its names, as the journal has them
    undo: str = ""

    def grade_of(self, authorship: Authorship) -> Grade | None:
        """Return how surely a change is a part of this work. None if it is not."""
        if not self.possibly(authorship.authors):
            return None
        if not self.certainly(authorship.authors):
            return "uncertain"
        return "likely" if authorship.is_inferred else "sure"

    def has(self, authorship: Authorship, lowest: Grade) -> bool:
        """Return whether a change is a part of this work with at least that grade."""
        return self.grade_of(authorship) in GRADES[: GRADES.index(lowest) + 1]

    def certainly(self, authors: Authors) -> bool:
        """Return whether all the candidates belong to this work."""
        return all(self._may_be(one) and (self.tasks is None or self.tasks >= {*one.tasks}) for one in authors)

    def possibly(self, authors: Authors) -> bool:
        return any(self._may_be(one) for one in authors)

    def _may_be(self, author: Author) -> bool:
        if self.undo:
            return author.kind == "undo" and author.id == self.undo
        is_agent = self.agent is None or (author.id or author.name) in self.agent
        return author.kind == "agent" and is_agent and (self.tasks is None or not self.tasks.isdisjoint(author.tasks))


def reason_for(doubtful: Sequence[Authorship]) -> str:
    """Return why these changes are not surely some work's. A change that is surely its agent's has no reason itself."""
    return "; ".join(dict.fromkeys(one.why or "its agent held several tasks" for one in doubtful))
