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
from flybridge_tui.dashboard.drawing.glyphs import standing, task_glyph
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
# Agents and imports write these fields, and a person seldom starts one.
_SHOWN_ONLY_IF_FILLED = ("implementation_guide", "notes")


class Row(Horizontal):
    """One field of the form: a label, and a text box or a chooser."""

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
        """True if this is a text field and the person has changed its text."""
        return isinstance(self.entry, Composer) and self.entry.text != self._as_shown

    @property
    def value(self) -> Any:
        """Return the field's value. An untouched text is returned exactly as given, with any unprintable characters."""
        if isinstance(self.entry, Chooser):
            if self.entry.several:
                return self.entry.chosen
            return next(iter(self.entry.chosen), None)
        if not self.is_touched:
            return self._given
        if self.field == "subject":
            return self.entry.text.strip()
        if self.field == "areas":
            return self._areas_in(self.entry.text)
        return trimmed(self.entry.text)

    def _areas_in(self, text: str) -> tuple[str, ...]:
        """Split the text into areas at line ends and commas. An area that the task already had keeps its commas."""
        parts = []
        for line in text.splitlines():
            if line in self._given:
                parts.append(line)
            else:
                parts += line.split(",")
        return tuple(dict.fromkeys(filter(None, map(str.strip, parts))))

    def put(self, value: Any) -> None:
        """Show a value in the field, and count it as untouched."""
        if isinstance(self.entry, Chooser):
            if self.entry.several:
                self.entry.choose(*value)
            elif value is None:
                self.entry.choose()
            else:
                self.entry.choose(value)
            return
        if self.field == "areas":
            separator = "\n" if any("," in area for area in value) else ", "
            text = separator.join(value)
        elif self.field == "subject":
            text = " ".join(value.splitlines())
        else:
            text = "\n".join(value.splitlines())
        self.write(text)
        self._given, self._as_shown = value, self.entry.text

    def write(self, text: str) -> None:
        """Replace the field's text. After the first value, this is an edit that ctrl+z can undo."""
        assert isinstance(self.entry, Composer)
        if self._given is None:
            self.entry.load_text(inert(text))
        else:
            self.entry.history.checkpoint()
            self.entry.replace(inert(text), (0, 0), self.entry.document.end, maintain_selection_offset=False)


def rows_for(task_id: int | None, shown: list[Form], picture: Picture, checks: Mapping[str, Check]) -> dict[str, Row]:
    """Return the form's rows by field name. Seldom-used fields get a row only if a form in `shown` fills them."""

    def tasks(*, as_parent: bool) -> list[Choice[int]]:
        """Return a choice for each task that can be a dependency or the parent: newest first, finished ones last."""
        cards = [
            card
            for card in reversed(picture.cards.by_id.values())
            if not (card.observed or card.id == task_id or (as_parent and card.status in NO_SUBTASKS))
        ]
        return [_task_choice(card) for card in sorted(cards, key=lambda card: card.status in FINISHED)]

    named = []
    for name, check in checks.items():
        note = "always runs" if check.required else check.run
        named.append(Choice(name, name, note))
    if required := ", ".join(name for name, check in checks.items() if check.required):
        no_checks = f"Only the required: {required}"
    elif checks:
        no_checks = "None"
    else:
        no_checks = "flybridge.toml names none"
    choosers = {
        "dependencies": Chooser(lambda: tasks(as_parent=False), "Nothing", several=True),
        "parent_task_id": Chooser(lambda: tasks(as_parent=True), "None"),
        "priority": Chooser(lambda: [Choice(n, f"{n} {words}") for n, words in enumerate(PRIORITIES)], ""),
        "checks": Chooser(lambda: named, inert(no_checks), several=True),
    }
    rows = {}
    for field in Form._fields:
        if field in _SHOWN_ONLY_IF_FILLED and not any(getattr(form, field) for form in shown):
            continue
        if field in choosers:
            rows[field] = Row(field, choosers[field])
        else:
            rows[field] = Row(field, Composer("", _PLACEHOLDERS.get(field, ""), picture))
    return rows


def _task_choice(card: Card) -> Choice[int]:
    state = standing(card)
    return Choice(card.id, f"#{card.id} {card.subject}", f"{state} {task_glyph(card)[0]}")
