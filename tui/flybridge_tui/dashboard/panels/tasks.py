"""The dependency tree."""

from collections.abc import Hashable, Iterable
from pathlib import Path

from rich.cells import cell_len

from flybridge.hosts import registry
from flybridge.model.card import Card
from flybridge.model.task import FINISHED
from flybridge.model.wording import listing, one_line
from flybridge_tui.dashboard.drawing import piece_rows
from flybridge_tui.dashboard.drawing.glyphs import AGENTS, COMPLETED, TASKS, person, standing, task_glyph
from flybridge_tui.dashboard.drawing.line import Line, Span, clip, fit, joined, spread, width_of, wrapped
from flybridge_tui.dashboard.panels.panel import Panel
from flybridge_tui.dashboard.state.finished_tasks import is_over
from flybridge_tui.dashboard.state.picture import Picture
from flybridge_tui.dashboard.state.task_tree import CHAINED
from flybridge_tui.dashboard.state.view import Selection

_OWNER_CELLS = 18
_TITLE_CELLS = 40  # the name of a piece's session gives way before its title gets shorter than this
_SUBJECT_CELLS = 32  # a note gives way before a subject gets shorter than this


class TasksPanel(Panel):
    TITLE = "Tasks"
    HINTS = ("message", "details", "run", "edit_task", "add_task", "search", "filter", "fold", "finished", "workflow")
    offer = ""  # task files that could be imported, in words
    board_above: Path | None = None  # the board of a folder around this project
    connected: list[str] | None = None  # the hosts that are set up, once that is known
    _owner_cells = 0
    _piece_columns = piece_rows.Columns()
    marked: tuple[int, ...] = ()  # the tasks that are committed or undone together

    def show(self, picture: Picture) -> None:
        """Show a new picture. If a new search leaves the selected task out, select the first task that it finds."""
        is_new_search = picture.view.tasks.text != self.picture.view.tasks.text
        selected = self.selection().task
        super().show(picture)
        if self._is_second_line(self.cursor):  # its task has gone, and a piece has moved up
            self.cursor -= 1
        if is_new_search and selected not in picture.task_tree.rows:
            self.move_to(0)

    def count(self) -> int:
        return len(self.picture.task_tree.ids)

    def row_key(self, index: int) -> int:
        """Return the task's id, which is negated for the second line of a piece of work."""
        if self._is_second_line(index):
            return -self.picture.task_tree.ids[index]
        return self.picture.task_tree.ids[index]

    def index_of(self, key: Hashable) -> int | None:
        if not isinstance(key, int) or (index := self.picture.task_tree.rows.get(abs(key))) is None:
            return None
        if key < 0:
            return index + 1
        return index

    def move(self, steps: int) -> None:
        if steps > 0 and self._is_second_line(self.cursor + steps):
            steps += 1
        super().move(steps)

    def move_to(self, index: int) -> None:
        """Move the cursor to a task's first line."""
        index = min(index, self.count() - 1)
        if self._is_second_line(index):
            index -= 1
        super().move_to(index)

    def is_under_cursor(self, index: int) -> bool:
        return self.picture.task_tree.ids[index] == self.picture.task_tree.ids[self.cursor]

    def _is_second_line(self, index: int) -> bool:
        ids = self.picture.task_tree.ids
        return 0 < index < len(ids) and ids[index] == ids[index - 1]

    def selection(self) -> Selection:
        if not self.count():
            return Selection()
        card = self._card(self.cursor)
        if card.piece:
            parts = frozenset(part.id for part in self.picture.observed.under([card.id]))
            return Selection(card.id, card.owner, parts=parts)
        holder = (self.picture.card(card.parent_task_id) if card.todo else None) or card
        return Selection(card.id, holder.owner or None)

    def follow(self, selection: Selection) -> None:
        if (index := self.index_of(selection.task)) is not None:
            self.move_to(index)

    def facts(self) -> list[str]:
        wanted, total = self.picture.view.tasks, len(self.picture.cards.by_id)
        shown = self.picture.task_tree.tasks
        return [
            f"{shown:,} of {total:,}" if shown != total else "",
            (wanted.status or "").replace("_", " "),
            f"@{wanted.owner}" if wanted.owner else "",
            f"“{wanted.text}”" if wanted.text else "",
            "unfinished" if wanted.hide_finished else "",
        ]

    def set_marks(self, task_ids: Iterable[int]) -> None:
        self.marked = tuple(task_ids)
        self.redraw()

    def margin(self, index: int) -> Line:
        if self.row_key(index) in self.marked:
            return [("✔", "bold accent")]
        return super().margin(index)

    def below(self, width: int, height: int) -> list[Line]:
        if self.marked:
            offers = {"commit": " commits them", "undo": " undoes them", "back": " unmarks"}
            keys = ([(self.keymap.label(name), "accent"), (words, "muted")] for name, words in offers.items())
            return [joined([[(f"✔ {len(self.marked)} marked", "bold accent")], *keys])]
        if not (hidden := self.picture.task_tree.finished):
            return []
        way_back = [(self.keymap.label("finished"), "bold accent"), (" shows them", "muted")]
        return [joined([[COMPLETED["quiet"], (f" {hidden:,} finished hidden", "muted")], way_back], ", ")]

    def body(self, width: int) -> list[Line]:
        near = range(max(0, self.top - self.room), min(self.count(), self.top + 2 * self.room))
        longest = max((cell_len(self._card(index).owner[:_OWNER_CELLS]) for index in near), default=0)
        self._owner_cells = min(longest + 1, _OWNER_CELLS, width // 4) if longest else 0
        pieces = [card for card in map(self._card, near) if card.piece]
        self._piece_columns = piece_rows.Columns.fitting(pieces, width - 4)
        return super().body(width)

    def row(self, index: int, width: int) -> Line:
        card, task_tree = self._card(index), self.picture.task_tree
        if self._is_second_line(index):
            return [(task_tree.guides[index], "faint"), *self._piece_columns.line(card)]
        if card.piece:
            return self._piece_row(card, width)
        left = [(task_tree.guides[index], "faint"), task_glyph(card), (f" #{card.id} ", "muted")]
        marks = [(" ◆", "warn")] if card.id in self.picture.critical_path else []
        if card.id in task_tree.hidden:
            marks.append((f" ▸ {task_tree.hidden[card.id]}", "accent"))
        owner_cells = self._owner_cells
        if (above := self.picture.card(card.parent_task_id)) and above.piece:
            owner_cells = 0  # a turn's owner is its piece's
        if owner_cells:
            width -= self._owner_cells + 1
        room = width - width_of(left) - width_of(marks)
        subject = [(one_line(card.subject), _subject_role(card))]
        spare = room - 1 - width_of(subject)
        note = self._note(index, max(room // 3, room - 1 - _SUBJECT_CELLS, spare), spare)
        subject = clip(subject, room - (width_of(note) + 1 if note else 0))
        owner = [(f"@{one_line(card.owner)}", "faint" if card.status in FINISHED else "teal")] if card.owner else []
        line = spread([*left, *subject, *marks], note, width)
        return [*line, (" ", ""), *fit(owner, owner_cells)] if owner_cells else line

    def _piece_row(self, piece: Card, width: int) -> Line:
        """Return a piece's first line. Its session is named only where that leaves room for the title."""
        left = [self._piece_glyph(piece), (f" #{piece.id} ", "muted")]
        folded = []
        if hidden := self.picture.task_tree.hidden.get(piece.id):
            folded = [(f" ▸ {hidden}", "accent")]
        title = [(one_line(piece.subject), _subject_role(piece))]
        right = piece_rows.flags(piece) or self._piece_note(piece)
        owner = [(f"@{one_line(piece.owner)}", "faint" if is_over(piece) else "teal")]
        with_owner = joined([right, fit(owner, max(self._owner_cells, width_of(owner)))], " ")
        room = width - width_of(left) - width_of(folded)
        if room - width_of(with_owner) > min(width_of(title), _TITLE_CELLS):
            right = with_owner
        if right:
            room -= width_of(right) + 1
        return spread([*left, *clip(title, room), *folded], right, width)

    def _piece_glyph(self, piece: Card) -> Span:
        """Return a piece's glyph. Its session may be at work on it, or wait for the person, before a turn edits."""
        node = self.picture.agent_tree.find(piece.owner)
        is_open = piece.has_open_lines or piece.status == "in_progress"
        if node and is_open and node.piece == piece.id:
            if node.agent.state == "waiting":
                return AGENTS[node.agent.phase]
            if node.agent.state == "working":
                return TASKS["running"]
        return task_glyph(piece)

    def _piece_note(self, piece: Card) -> Line:
        if standing(piece) == "stopping":
            return [("stopping", TASKS["stopping"][1])]
        if piece.status == "cancelled" and piece.has_open_lines:
            return [("cut short", "warn")]
        done, count = self.picture.observed.parts(piece.id)
        if piece.status == "in_progress" and count:
            return [(f"{done}/{count}", "accent")]
        return []

    def when_empty(self, width: int) -> list[Line]:
        key = self.keymap.label
        if self.picture.cards.by_id:
            return [[], *wrapped(f"No task passes the filter. Press {key('back')} to clear it.", width, "muted")]
        if self.picture.trouble:
            return [[], *wrapped(self.picture.trouble, width, "bad")]
        if self.connected is None and not self.picture.agent_tree.nodes:
            return [[], [("No tasks yet.", "bold")]]
        is_new = not (self.connected or self.picture.agent_tree.nodes)
        hosts = listing(registry.titles(), last="or")
        first_steps = [
            ("flybridge init", f"connects {hosts}. Then start an agent here."),
            ("flybridge serve", "is the command for any other MCP client."),
            ("flybridge demo", "shows scripted agents at work."),
        ]
        steps = [
            *(
                [("flybridge --board", f"{self.board_above} opens the board above this project.")]
                if self.board_above
                else []
            ),
            *(first_steps if is_new else []),
            (key("add_task"), "adds a task of your own."),
            *([(key("import_tasks"), f"imports {self.offer}.")] if self.offer else []),
        ]
        lines: list[Line] = [[], [("No tasks yet.", "bold")], []]
        if not is_new:
            lines += [*wrapped(self._what_to_expect(), width, "muted"), []]
        cells = max(len(command) for command, _ in steps) + 2
        for command, words in steps:
            lines += wrapped(words, width, "muted", lead=[(command.ljust(cells), "accent")])
        return lines

    def _what_to_expect(self) -> str:
        if agents := [node.agent for node in self.picture.agent_tree.nodes]:
            is_observed = any(agent.taskless and agent.hooks for agent in agents)
            return f"An agent's work appears here once it {'edits, plans or spawns' if is_observed else 'adds a task'}."
        return (
            f"Flybridge is set up for {listing(self.connected or ())}. Start an agent in this project. "
            "If it does not appear, `flybridge doctor` says why."
        )

    def _card(self, index: int) -> Card:
        return self.picture.cards.by_id[self.picture.task_tree.ids[index]]

    def _note(self, index: int, cells: int, spare: int) -> Line:
        """Return the note beside a task: its state, and the dependencies that the tree's lines do not show.

        Dependencies that are finished are named only in the `spare` cells that the subject leaves.
        """
        card = self._card(index)
        word, unfinished = standing(card), card.status not in FINISHED
        if card.observed:
            return self._observed_note(card, cells)
        parts: list[Line] = [[(f"P{card.priority}", "warn")]] if card.priority < 2 and unfinished else []
        if word == "running" and card.progress is not None:
            parts.append([(f"{card.progress}%", "accent")])
        elif word not in ("running", "ready", "waiting", "completed"):
            parts.append([(word, TASKS[word][1])])
        if card.reviewer:
            reviewer = [(f"by {person(one_line(card.reviewer))}", "muted")]
            parts += [reviewer] if width_of(joined([*parts, reviewer], " ")) <= cells else []
        if card.started_at and card.status != "cancelled":
            parts += _evidence_notes(card, cells - width_of(joined(parts, " ")))
        start = joined(parts, " ")
        room = cells - width_of(start) - bool(start)
        if card.waits_for and unfinished:
            return joined([start, [(_naming("waits", card.waits_for, room), "muted")]], " ")
        if word == "waiting":
            return joined([start, [("waits for subtasks" if room >= 18 else "subtasks", "muted")]], " ")
        room -= cells - spare
        if (others := self._undrawn(index)) and len(after := _naming("after", others, room)) <= room:
            return joined([start, [(after, "faint")]], " ")
        return start

    def _observed_note(self, card: Card, cells: int) -> Line:
        if standing(card) == "stopping":
            return [("stopping", TASKS["stopping"][1])]
        done, count = self.picture.observed.parts(card.id)
        progress = [(f"{done}/{count}", "accent" if card.status == "in_progress" else "muted")] if count else []
        mark = [("to-do" if card.todo else "observed", "faint")]
        if not card.todo and card.id in self.picture.observed.piece_of:
            mark = piece_rows.lines_changed(card)
        return both if width_of(both := joined([progress, mark], " ")) <= cells else mark

    def _undrawn(self, index: int) -> tuple[int, ...]:
        card, task_tree = self._card(index), self.picture.task_tree
        drawn = task_tree.ids[index - 1] if task_tree.guides[index].endswith(CHAINED) else task_tree.above.get(card.id)
        return tuple(needed for needed in card.dependencies if needed != drawn)


def _evidence_notes(card: Card, cells: int) -> list[Line]:
    """Return a declared task's test state and, if that fits too, its flags. Without room the flags are only a sign."""
    tests, flags = piece_rows.tests(card, is_brief=True), piece_rows.flags(card)
    if flags and width_of(joined([flags, tests], " ")) >= cells:
        flags = [("⚑", flags[0][1])]
    return [flags, tests]


def _naming(verb: str, ids: tuple[int, ...], cells: int) -> str:
    """Return a text such as "waits #3 #4 +2", with as many whole ids as fit into `cells`."""
    for named in range(min(len(ids), 6), 0, -1):
        rest = [f"+{len(ids) - named}"] if named < len(ids) else []
        if len(text := " ".join([verb, *(f"#{task_id}" for task_id in ids[:named]), *rest])) <= cells:
            break
    return text


def _subject_role(card: Card) -> str:
    if card.has_open_lines and card.status != "in_progress":
        return ""
    return {"cancelled": "faint strike", "completed": "muted", "in_progress": "bold"}.get(card.status, "")
