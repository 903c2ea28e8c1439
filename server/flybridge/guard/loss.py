"""What a command would take from others, and the words for it."""

import shlex
from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from flybridge.guard.checkout_copy import Verb
from flybridge.model.wording import counted, visible

_MOST_NAMED = 8
_BOARD = "the Flybridge board, with all its tasks, messages and stored versions"
_HOOKS = "Flybridge's hooks, without which no command is guarded"
_MOST_IGNORED_NAMED = 4


class Owner(NamedTuple):
    """Whose some lines are, as far as that is known."""

    kind: Literal["agent", "person", "earlier"]
    name: str = ""  # of an agent
    is_certain: bool = True


@dataclass
class Loss:
    lines: Counter[Owner] = field(default_factory=Counter)
    files: set[str] = field(default_factory=set)  # that hold those lines
    own_files: set[str] = field(default_factory=set)  # in which the command would take only its own agent's lines
    verbs: set[Verb] = field(default_factory=set)
    is_in_stash: bool = False  # some of the lines are in a stash that is dropped
    deletes_the_board: bool = False
    deletes_hooks: bool = False
    settings: list[str] = field(default_factory=list)  # the files of `init` that go with the board or the hooks
    ignored: list[str] = field(default_factory=list)  # the other ignored files and folders that go with them

    def __bool__(self) -> bool:
        return bool(self.lines) or self.deletes_the_board or self.deletes_hooks

    def warning(self) -> str:
        """Return the question's text for the person: a line with the loss, and others with the files."""
        lines = [self._sentences("of yours", "yours")]
        if self.files:
            lines.append(_some_of([visible(path) for path in sorted(self.files)], ", "))
        if self.ignored:
            lines.append(self._ignored_in_words())
        return "\n".join(lines)

    def refusal(self) -> str:
        """Return what the agent is told if nobody answers."""
        lead = "[Flybridge] This command was not run: it needs a yes from the project's owner, who has not answered."
        return f"{lead}\n{self.explanation()}"

    def explanation(self) -> str:
        """Return the loss in words for the agent, with what it can do instead."""
        parts = [self._sentences("by the project's owner", "the owner's")]
        if self.ignored:
            parts.append(self._ignored_in_words())
        if self.deletes_the_board or self.deletes_hooks:
            kept = " ".join(f"-e {shlex.quote(visible(path))}" for path in (".flybridge", *self.settings))
            parts.append(f"To leave Flybridge whole, name only the paths that should go, or give `git clean` `{kept}`.")
        if self.files:
            parts.append(f"These files hold, or may hold, others' uncommitted lines: {_quoted(self.files)}.")
            parts.append(self._advice())
        return " ".join(parts)

    def _ignored_in_words(self) -> str:
        names = _some_of([visible(path) for path in self.ignored], ", ", _MOST_IGNORED_NAMED)
        return f"It would delete {counted(len(self.ignored), 'ignored path')} for good: {names}."

    def _parts_of_flybridge(self) -> str:
        """Return the words for what would be deleted of Flybridge itself, or ""."""
        parts = []
        if self.deletes_the_board:
            parts.append(_BOARD)
        if self.deletes_hooks:
            parts.append(_HOOKS)
        return ", and ".join(parts)

    def _advice(self) -> str:
        if self.is_in_stash:
            return "Leave that stash as it is, or bring its lines back with `git stash pop`."
        advice = "Limit the command to files that hold only your own changes, by naming each."
        if self.own_files:
            advice += f" Here those are, from the top of the checkout: {_quoted(self.own_files)}."
        return f"{advice} In a file that others have changed too, take your own lines back with an edit."

    def _sentences(self, persons: str, possessive: str) -> str:
        """Return the loss in words. The two phrases name the person, as in "6 of yours" and "may be yours"."""
        if not self.lines:
            return f"This would delete {self._parts_of_flybridge()}."
        shares: list[str] = []
        for owner, number in sorted(self.lines.items(), key=_order):
            amount = f"{number:,}" if shares else counted(number, "line")
            shares.append(f"{amount} {_whose(owner, persons, possessive)}")
        if len(shares) > 1:
            shares[-2:] = [" and ".join(shares[-2:])]
        verb = min(self.verbs) if len(self.verbs) == 1 else "discard"
        sentence = f"This would {verb} {', '.join(shares)}, in {counted(len(self.files), 'file')}"
        if self.is_in_stash:
            sentence += ", from the stash"
        if parts := self._parts_of_flybridge():
            return f"{sentence}. It would also delete {parts}."
        return f"{sentence}."


def _order(share: tuple[Owner, int]) -> tuple[bool, bool, int, str]:
    owner, number = share
    return not owner.is_certain, owner.kind != "agent", -number, owner.name


def _whose(owner: Owner, persons: str, possessive: str) -> str:
    if owner.kind == "earlier":
        return "of earlier work"
    if owner.kind == "person":
        return persons if owner.is_certain else f"that may be {possessive}"
    return f"by {owner.name}" if owner.is_certain else f"that may be {owner.name}'s"


def _quoted(paths: set[str]) -> str:
    return _some_of([shlex.quote(visible(path)) for path in sorted(paths)], " ")


def _some_of(names: list[str], separator: str, most: int = _MOST_NAMED) -> str:
    text = separator.join(names[:most])
    if len(names) > most:
        text += f" and {len(names) - most:,} more"
    return text
