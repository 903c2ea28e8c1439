"""Who made a change, and how well that is known: sure, likely or uncertain."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

Grade = Literal["sure", "likely", "uncertain"]
GRADES: tuple[Grade, ...] = ("sure", "likely", "uncertain")


class Author(NamedTuple):
    kind: Literal["agent", "person", "git", "undo", "earlier", "unknown"]
    id: str = ""  # the host's id of an agent, or the id of an undo
    name: str = ""  # the agent's name at the time
    tasks: tuple[int, ...] = ()  # the tasks that the agent held at the time


Authors = tuple[Author, ...]  # the one author, or all candidates if it is not known which
PERSON, GIT, EARLIER = Author("person"), Author("git"), Author("earlier")


class CallMark(NamedTuple):
    """One call of an agent, as its hook saw it. All but the token is unknown in a journal of format 2."""

    token: str
    id: str = ""  # its `step_id`. The rest is as in `calls.Call`
    key: str = ""
    opened_at: float = 0.0
    number: int = 0


class Suspect(NamedTuple):
    """A call that was open when a change was seen, or something else that may have made it."""

    author: Author
    evidence: str = ""  # "spells" if the call's own text has the change, "names" if it names the file as written
    doubt: str = ""  # a key of _REASONS
    outcome: str = "ended"  # of the call; "open" until that is known
    call: CallMark | None = None


class Authorship(NamedTuple):
    """Who made a change, and how that is known."""

    authors: Authors
    is_inferred: bool = False  # known only from the timing, so the person may have made the change instead
    why: str = ""  # the reason, if the authorship is not sure
    calls: tuple[tuple[Author, CallMark], ...] = ()  # the calls that may have made it

    @property
    def is_named_by_a_slow_call(self) -> bool:
        """True if a call names the file as one that it writes, and the only doubt is how late that happened."""
        return self.why == _REASONS["late"]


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


def authorship_from(suspects: Sequence[Suspect]) -> Authorship:
    """Decide from a change's suspects who made it. A change with no suspects is the person's."""
    ran = [suspect for suspect in suspects if suspect.outcome != "refused"]
    calls = [suspect for suspect in ran if suspect.author.kind == "agent"]
    others = [suspect.author for suspect in ran if suspect.author.kind != "agent"]
    if not calls:
        if not others or len(ran) < len(suspects):
            return Authorship(_distinct([PERSON, *others]))
        return Authorship(_distinct(others))
    with_evidence = [suspect for suspect in calls if suspect.evidence]
    doubt = next(filter(None, map(_doubt_in, with_evidence or calls)), "")
    if with_evidence and not doubt:
        calls = with_evidence
    agents = [suspect.author for suspect in calls]
    marks = tuple((suspect.author, suspect.call) for suspect in calls if suspect.call)
    if doubt and doubt != "older":
        return Authorship(_distinct([*agents, PERSON, *others]), True, _REASONS[doubt], marks)
    authors = _distinct([*agents, *others])
    if doubt:
        return Authorship(authors, True, _REASONS[doubt], marks)
    if others:
        return Authorship(authors, True, _REASONS.get(others[-1].kind, _REASONS["several"]), marks)
    if len(authors) > 1:
        return Authorship(authors, not with_evidence, _REASONS["several"], marks)
    if not with_evidence:
        return Authorship(authors, True, _REASONS["unnamed"], marks)
    return Authorship(authors, calls=marks)


def _doubt_in(suspect: Suspect) -> str:
    """Return why this call may not have made the change, as a key of `_REASONS`, or "" if there is no doubt.

    If the call's own text has the change, no doubt remains once the call is known to have run.
    """
    if suspect.evidence == "spells" and (suspect.outcome == "ended" or not suspect.doubt):
        return ""
    if suspect.outcome == "ended":
        return suspect.doubt
    return suspect.outcome


def _distinct(authors: Sequence[Author]) -> Authors:
    return tuple(dict.fromkeys(authors))


class Whose(NamedTuple):
    """A selection of work: that of some tasks, of an agent, of an agent within some tasks or calls, or of one undo."""

    tasks: frozenset[int] | None = None
    agent: frozenset[str] | None = None  # the agent's host ids and names, as the journal has them
    undo: str = ""
    calls: frozenset[str] | None = None  # their tokens

    def grade_of(self, authorship: Authorship) -> Grade | None:
        """Return how sure it is that a change belongs to this work, or None if it does not belong."""
        if not self.possibly(authorship.authors):
            return None
        if self.calls is not None:
            candidates = {call.token for _, call in authorship.calls}
            if self.calls.isdisjoint(candidates):
                return None
            if not self.calls >= candidates:
                return "uncertain"
        if not self.certainly(authorship.authors):
            return "uncertain"
        if authorship.is_inferred:
            return "likely"
        return "sure"

    def has(self, authorship: Authorship, lowest: Grade) -> bool:
        """True if a change belongs to this work with the grade `lowest` or a better one."""
        return self.grade_of(authorship) in GRADES[: GRADES.index(lowest) + 1]

    def certainly(self, authors: Authors) -> bool:
        """True if every candidate author belongs to this work, and held no task outside it."""
        return all(self._may_be(one) and (self.tasks is None or self.tasks >= {*one.tasks}) for one in authors)

    def possibly(self, authors: Authors) -> bool:
        """True if at least one candidate author belongs to this work."""
        return any(self._may_be(one) for one in authors)

    def _may_be(self, author: Author) -> bool:
        if self.undo:
            return author.kind == "undo" and author.id == self.undo
        is_agent = self.agent is None or (author.id or author.name) in self.agent
        return author.kind == "agent" and is_agent and (self.tasks is None or not self.tasks.isdisjoint(author.tasks))


def reason_for(doubtful: Sequence[Authorship]) -> str:
    """Return why these changes are not sure, as one text.

    A change that has no reason of its own is surely its agent's, and is in doubt only because the agent held several
    tasks, or had several calls open.
    """
    return "; ".join(dict.fromkeys(map(_reason_of, doubtful)))


def _reason_of(doubtful: Authorship) -> str:
    if doubtful.why:
        return doubtful.why
    if any(len(author.tasks) > 1 for author in doubtful.authors) or len(doubtful.calls) < 2:
        return "its agent held several tasks"
    return _REASONS["several"]
