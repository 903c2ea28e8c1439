"""The form that adds or edits a task. It closes once the save is accepted; a refusal shows below what was typed."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import partial
from typing import Any, ClassVar

from textual import events, on
from textual.actions import SkipAction
from textual.binding import BindingType
from textual.containers import Vertical
from textual.widget import Widget
from textual.widgets import Input, OptionList, TextArea

from flybridge.board.tasks.form import LABELS, ClashError, Form, Revision
from flybridge.model.errors import FlybridgeError
from flybridge.model.settings import Check
from flybridge.model.task import Task
from flybridge_tui.dashboard.drawing.line import Line, wrapped
from flybridge_tui.dashboard.panels.bars import Bar, Part
from flybridge_tui.dashboard.screens.aside import aside
from flybridge_tui.dashboard.screens.composer import Composer
from flybridge_tui.dashboard.screens.dialog import Dialog, keys
from flybridge_tui.dashboard.screens.form.choices import Choices
from flybridge_tui.dashboard.screens.form.chooser import Chooser
from flybridge_tui.dashboard.screens.form.fields import rows_for
from flybridge_tui.dashboard.screens.widgets import Page
from flybridge_tui.dashboard.state.picture import Picture
from flybridge_tui.terminal import editor

_LONG_TEXTS = ("description", "verification_criteria", "implementation_guide", "notes")


class TaskForm(Dialog[Task]):
    BINDINGS: ClassVar[list[BindingType]] = keys(
        {
            "enter": "enter",
            "tab": "next",
            "shift+tab": "previous",
            "down": "move(1)",
            "up": "move(-1)",
            "pagedown": "turn(1)",
            "pageup": "turn(-1)",
            "space": "tick",
            "ctrl+g": "editor",
            "ctrl+r": "revert",
            "ctrl+s": "keep_mine",
            "ctrl+t": "take_theirs",
        }
    )

    def __init__(
        self,
        title: str,
        task_id: int | None,
        present: Form,
        draft: Revision | None,
        picture: Picture,
        checks: Mapping[str, Check],
        save: Callable[[Revision], Awaitable[Task]],
    ) -> None:
        super().__init__(title, "")
        self.VERTICAL_BREAKPOINTS = [(0, "-short"), (38, "-tall")]
        self._save = save
        self._verb = "add" if task_id is None else "save"
        self._present = present
        # A save changes only the fields that differ from `_base`.
        self._base = self._draft = present
        if draft:
            self._base, self._draft = draft.onto(present)
        self._rows = rows_for(task_id, [present, self._draft], picture, checks)
        self._choices, self._keys = Choices(), Bar(id="keys")
        self._remark = Page(self._remark_lines, id="remark")
        self._words, self._role = "", ""
        self._theirs: dict[str, Any] = {}  # someone else's values, for the fields that clashed in the last save
        self._is_idle = asyncio.Event()
        self._is_idle.set()

    @property
    def revision(self) -> Revision:
        """Return the values that the edit started from, together with those in the form."""
        return Revision(self._base, self._base._replace(**{field: row.value for field, row in self._rows.items()}))

    def content(self) -> Iterable[Widget]:
        yield from self._rows.values()
        yield Vertical(self._choices, self._remark, self._keys, id="below")

    def on_mount(self) -> None:
        self._put({field: getattr(self._draft, field) for field in self._rows})
        subject = self._text("subject")
        subject.move_cursor(subject.document.end)
        if self.revision.changes:
            self._say("Your unsaved draft. ctrl+r drops it.", "warn")
        else:
            self._say("")

    def show(self, picture: Picture) -> None:
        for row in self._rows.values():
            if isinstance(row.entry, Composer):
                row.entry.picture = picture

    async def catch_up(self) -> None:
        """Wait for a save in progress and for typed input, so that several tasks can be typed without a pause."""
        await self._is_idle.wait()
        if self.is_active:
            await super().catch_up()
            self._sync_with_input()

    @on(TextArea.Changed)
    @on(Input.Changed)
    @on(OptionList.OptionSelected)
    @on(events.DescendantFocus)
    def _sync_with_input(self) -> None:
        """Update the highlighted row, the list of choices and the key hints after an input or a change of focus.

        As in a commit message, any text after the subject's first line moves to the description.
        """
        first, is_longer, rest = self._text("subject").text.partition("\n")
        if is_longer:
            self._rows["subject"].write(first)
            description = self._text("description")
            description.move_cursor(description.document.end)
            if rest := rest.lstrip("\n"):
                if description.text:
                    rest = f"\n{rest}"
                description.insert(rest)
            self.set_focus(description)
        for row in self._rows.values():
            row.set_class(row.entry is self.focused, "current")
        chooser = self.focused if isinstance(self.focused, Chooser) else None
        self._choices.follow(chooser)
        self._show_keys()

    async def on_bar_pressed(self, event: Bar.Pressed) -> None:
        event.stop()
        await self.run_action(event.key)

    def action_enter(self) -> None:
        chooser, choice = self._choices.chooser, self._choices.highlighted
        if chooser and choice:
            if not self._choices.is_ticking:
                self._choices.toggle(choice)
            self._choices.finish()
            self._show_keys()
        elif not (chooser and chooser.value.strip()):
            self.action_save()

    def action_tick(self) -> None:
        if choice := self._choices.highlighted:
            self._choices.toggle(choice)
            self._choices.is_ticking = True
            self._show_keys()
        else:
            self.action_move(1)

    def action_next(self) -> None:
        if self._completions():
            raise SkipAction
        chooser, choice = self._choices.chooser, self._choices.highlighted
        if chooser and chooser.value and choice:
            chooser.add(choice.value)
        self.focus_next()

    def action_previous(self) -> None:
        self.focus_previous()

    def action_move(self, steps: int) -> None:
        if not self._choices.chooser:
            raise SkipAction
        self._choices.move(steps)
        self._show_keys()

    def action_turn(self, pages: int) -> None:
        if self._theirs:
            self._remark.turn(pages)
        else:
            self.action_move(pages * 5)

    def action_editor(self) -> None:
        """Edit the focused long text, or else the description, in the person's editor."""
        row = next(
            (row for row in self._rows.values() if row.entry is self.focused and row.field in _LONG_TEXTS),
            self._rows["description"],
        )
        try:
            row.write(editor.edited(f"{self._text(row.field).text}\n", partial(aside, self.app)).rstrip())
        except FlybridgeError as failure:
            self._say(str(failure), "bad")
        else:
            self.set_focus(row.entry)

    def action_revert(self) -> None:
        """Drop the person's changes, and show the task's saved values."""
        self._rebase_on_theirs()
        self._put(self._present.changes_from(self.revision.wanted))
        self._base = self._present
        self._say("")

    def action_keep_mine(self) -> None:
        """Save the person's values over the clashing ones that were shown. A still later change clashes again."""
        self._rebase_on_theirs()
        self.action_save()

    def action_take_theirs(self) -> None:
        """Put the other party's values into the fields that clashed."""
        if self._theirs:
            self._put(self._theirs)
            self._rebase_on_theirs()
            self._say("Their version is in the form. In a text, ctrl+z brings yours back.", "warn")

    def action_save(self) -> None:
        if self._is_idle.is_set() and self.is_active and self.call_later(self._submit):
            self._is_idle.clear()

    async def _submit(self) -> None:
        try:
            self.close(await self._save(self.revision))
        except FlybridgeError as refusal:
            self._theirs = refusal.theirs if isinstance(refusal, ClashError) else {}
            self._say(str(refusal), "bad")
        finally:
            self._is_idle.set()

    def _completions(self) -> Line:
        """Return the hint line of completions that tab would use in the focused text, or an empty line.

        Tab mostly means the next field. So nothing is offered in an untouched text, or after a digit, where tab would
        turn `#4` into `#45`.
        """
        for row in self._rows.values():
            if row.entry is self.focused and isinstance(row.entry, Composer) and row.is_touched:
                line, column = row.entry.cursor_location
                before_cursor = row.entry.document.get_line(line)[:column]
                if not before_cursor[-1:].isdigit():
                    return row.entry.suggestions()
        return []

    def _rebase_on_theirs(self) -> None:
        """Take the clashing values as the ones that the edit started from, so that they do not clash again."""
        self._base, self._present = self._base._replace(**self._theirs), self._present._replace(**self._theirs)
        self._theirs = {}

    def _text(self, field: str) -> Composer:
        entry = self._rows[field].entry
        assert isinstance(entry, Composer)
        return entry

    def _put(self, values: Mapping[str, Any]) -> None:
        for field in values.keys() & self._rows.keys():
            self._rows[field].put(values[field])
        self._choices.finish()

    def _say(self, words: str, role: str = "") -> None:
        self._words, self._role = words, role
        self._remark.display = bool(words)
        self._remark.rewrite()
        self._show_keys()

    def _remark_lines(self, width: int) -> list[Line]:
        lines = wrapped(self._words, width, self._role)
        for field, value in self._theirs.items():
            lines += wrapped(_in_words(field, value), width, lead=[(f"Their {LABELS[field]}: ", "muted")])
        return lines

    def _show_keys(self) -> None:
        self._keys.show(self._key_hints(), [_key("esc", "close", "close")])

    def _key_hints(self) -> list[Part]:
        """Return the footer's hints for the keys that apply at the moment."""
        if self._theirs:
            return [_key("ctrl+s", "save mine over it", "keep_mine"), _key("ctrl+t", "take theirs", "take_theirs")]
        if offers := self._completions():
            return [Part(offers)]
        chooser, choice = self._choices.chooser, self._choices.highlighted
        save, next_field = _key("enter", self._verb, "save"), _key("tab", "next", "app.focus_next")
        if not chooser:
            return [save, next_field, _key("ctrl+j", "new line"), _key("ctrl+g", "editor", "editor")]
        if not (choice or chooser.value):
            return [save, next_field, _key("↓", "choose")]
        if self._choices.is_ticking:
            does = "done"
        elif choice and choice.value in chooser.chosen and chooser.may_be_empty:
            does = "take away"
        else:
            does = "choose"
        hints = [_key("enter", does, "enter")]
        if chooser.several and not chooser.value:
            hints.append(_key("space", "tick", "tick"))
        return [*hints, _key("↑↓", "move"), next_field]


def _key(key: str, does: str, action: str = "") -> Part:
    """Return the footer's hint for a key. A click on it runs `action`."""
    return Part([(key, "bold accent"), (f" {does}", "muted")], action, spare=not action)


def _in_words(field: str, value: Any) -> str:
    """Return a field's value as text, for the message about a clash."""
    if value is None:
        return "(empty)"
    values = value if isinstance(value, tuple) else (value,)
    sign = "#" if field in ("dependencies", "parent_task_id") else ""
    return ", ".join(f"{sign}{each}" for each in values) or "(empty)"
