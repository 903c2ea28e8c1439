"""A standing rule from the person, and the text in which an agent reads the rules."""

from collections.abc import Sequence

from flybridge.model.limits import Id
from flybridge.model.message import quoted
from flybridge.model.record import Record

RULE_CHARACTERS = 500
ALL_RULES_CHARACTERS = 2_500  # with mail, they must fit in a hook's context
MOST_RULES = 20


class Rule(Record):
    table = "rules"

    id: Id
    text: str
    time: float = 0.0
    removed: bool = False


def render(new: Sequence[Rule], lifted: Sequence[Rule] = ()) -> str:
    """Format new and removed standing rules for an agent to read."""
    source = "from the project's owner (human)"
    lines = [f"[Flybridge] Standing rule {rule.id} {source}, for every agent: {quoted(rule.text)}" for rule in new]
    lines += [f"[Flybridge] Rule {rule.id} {source} no longer holds: {quoted(rule.text[:80])}" for rule in lifted]
    return "\n".join(lines)
