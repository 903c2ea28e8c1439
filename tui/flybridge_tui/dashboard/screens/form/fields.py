"""The rows of a task's form: each field's widget, what it offers, and how a value goes in and comes out."""

from collections.abc import Mapping
from typing import Any

from textual.containers import Horizontal
from textual.widgets import Label

from flybridge.board.tasks.form import LABELS, PRIORITIES, Form
from flybridge.board.tasks.form_text import trimmed
from flybridge.model.card import Card
from flybridge.model.settings import Check
from flybridge.model.task import FINISHED, NO_SUBTASKS
from flybridge.model.wording import inert
from flybridge_tui.dashboard.drawing.glyphs import TASKS, standing
from flybridge_tui.dashboard.screens.composer import Composer
from flybridge_tui.dashboard.screens.form.chooser import Chooser
from flybridge_tui.dashboard.screens.picker import Choice
from flybridge_tui.dashboard.state.picture import Picture

_PLACEHOLDERS = {
    "subject": "What is to be done",
    "description": "The details that an agent needs",
    "areas": "Where it may write, such as: src/auth/, *.sql",
    "verification_criteria": "How to tell that it is done",
}
_IF_WRITTEN = ("implementation_guide", "notes")  # agents and imports write these, and a person seldom starts one


class Row(Horizontal):
    def __init__(self, field: str, entry: Composer | Chooser) -> None:
        label = "After" if field == "dependencies" else LABELS[field].capitalize()
        super().__init__(Label(label), entry, id=field)
        self.field, self.entry = field, entry
        self._given: Any = None
        self._as_shown = ""

    def on_click(self) -> None:
        self.entry.focus()

    @property
    def is_touched(self) -> bool:
        return isinstance(self.entry, Composer) and self.entry.text != self._as_shown

    @property
    def value(self) -> Any:
        """A text that was not touched comes back exactly, with whatever the screen could not show of it."""
        if isinstance(self.entry, Chooser):
            return self.entry.chosen if self.entry.several else next(iter(self.entry.chosen), None)
        if not self.is_touched:
            return self._given
        text = self.entry.text
        if self.field != "areas":
            return text.strip() if self.field == "subject" else trimmed(text)
        parts = (part for line in text.splitlines() for part in ([line] if line in self._given else line.split(",")))
        return tuple(dict.fromkeys(filter(None, map(str.strip, parts))))

    def put(self, value: Any) -> None:
        if isinstance(self.entry, Chooser):
            self.entry.choose(*(value if self.entry.several else () if value is None else (value,)))
            return
        if self.field == "areas":
            text = ("\n" if any("," in area for area in value) else ", ").join(value)
        else:
            text = (" " if self.field == "subject" else "\n").join(value.splitlines())
        self.write(text)
        self._given, self._as_shown = value, self.entry.text

    def write(self, text: str) -> None:
        """Once the form is open this is an edit, which ctrl+z takes back."""
        assert isinstance(self.entry, Composer)
        if self._given is None:
            self.entry.load_text(inert(text))
        else:
            self.entry.history.checkpoint()
            self.entry.replace(inert(text), (0, 0), self.entry.document.end, maintain_selection_offset=False)


def rows_for(task_id: int | None, shown: list[Form], picture: Picture, checks: Mapping[str, Check]) -> dict[str, Row]:
    def tasks(*, as_parent: bool) -> list[Choice[int]]:
        """The latest first, and those that are finished last."""
        cards = [
            card
            for card in reversed(picture.cards.by_id.values())
            if not (card.observed or card.id == task_id or (as_parent and card.status in NO_SUBTASKS))
        ]
        return [_task_choice(card) for card in sorted(cards, key=lambda card: card.status in FINISHED)]

    named = [Choice(name, name, "always runs" if check.required else check.run) for name, check in checks.items()]
    required = ", ".join(name for name, check in checks.items() if check.required)
    no_checks = f"Only the required: {required}" if required else "None" if checks else "flybridge.toml names none"
    choosers = {
        "dependencies": Chooser(lambda: tasks(as_parent=False), "Nothing", several=True),
        "parent_task_id": Chooser(lambda: tasks(as_parent=True), "None"),
        "priority": Chooser(lambda: [Choice(n, f"{n} {words}") for n, words in enumerate(PRIORITIES)], ""),
        "checks": Chooser(lambda: named, inert(no_checks), several=True),
    }
    return {
        field: Row(field, choosers[field] if field in choosers else Composer("", _PLACEHOLDERS.get(field, ""), picture))
        for field in Form._fields
        if field not in _IF_WRITTEN or any(getattr(form, field) for form in shown)
    }


def _task_choice(card: Card) -> Choice[int]:
    state = standing(card)
    return Choice(card.id, f"#{card.id} {card.subject}", f"{state} {TASKS[state][0]}")
