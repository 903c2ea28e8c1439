"""The queue dialog: the list of items that need the person, with the selected item shown in full.

Only the person's own key or click selects an item. When the selected item leaves the queue, no other takes its place,
and the guard refuses a key that was pressed before the item could be read.
"""

import string
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import ClassVar, NamedTuple

from textual.binding import BindingType
from textual.widget import Widget
from textual.widgets import OptionList, Rule

from flybridge.board.queue.kinds import GRANT_KEYS, KINDS
from flybridge.board.queue.queue_items import Need
from flybridge.model.waits import Question, Reach, Request
from flybridge.model.wording import counted, one_line
from flybridge_tui.dashboard.drawing import grants, queue
from flybridge_tui.dashboard.drawing.glyphs import age
from flybridge_tui.dashboard.drawing.line import Line
from flybridge_tui.dashboard.keys import KEYS, Keymap
from flybridge_tui.dashboard.panels.bars import Bar, Part
from flybridge_tui.dashboard.screens.dialog import Dialog, keys
from flybridge_tui.dashboard.screens.widgets import LongPage, Menu
from flybridge_tui.dashboard.state.companions import Companion, answered_with, companions_of
from flybridge_tui.dashboard.state.guard import GLANCE_SECONDS, Guard
from flybridge_tui.dashboard.state.queue import Item, ItemKey
from flybridge_tui.dashboard.state.queue_order import first_blocked

_FRAME_ROWS = 5  # taken by the border, the rule, the heading and the keys
_FRAME_CELLS = 5  # taken by the border, the margins and the scrollbar
_REMAPPED = ("approve", "reject", "message", "terminal", "next_need")  # board keys that the queue shares
_TYPED = [key for key in (*string.ascii_letters, *string.digits, "enter", "backspace") if key not in tuple("jkq")]


class Decision(NamedTuple):
    """What the person chose to do with a queue item."""

    item: Item
    verb: str
    option: str = ""  # the answer that was picked
    request: Request | None = None  # the host's prompt as it was on the screen, if this dashboard holds it
    reach: Reach | None = None  # of the host's "always allow" that goes with an allow
    companions: tuple[Companion, ...] = ()  # the other requests that the screen said this key would answer

    @property
    def need(self) -> Need:
        return self.item.need


class Needs(Dialog[Decision]):
    """The queue dialog. It closes with the person's decision on one item."""

    BINDINGS: ClassVar[list[BindingType]] = keys(
        {"j,down,tab": "step(1)", "k,up,shift+tab": "step(-1)", "pagedown,space": "turn(1)", "pageup": "turn(-1)"}
        | {"q": "close", "end": "turn(1000000)", "home": "turn(-1000000)"}
        | {key: f"press('{key}')" for key in _TYPED}
    )

    def __init__(
        self,
        read: Callable[[], list[Item]],
        is_whole: Callable[[], bool],
        start: Item | None,
        guard: Guard,
        keymap: Keymap,
        answers: Mapping[str, Sequence[str]],
        seen: set[ItemKey],
        on_need: Callable[[Item], object],
        on_cover: Callable[[int, bool], object],
    ) -> None:
        """Set up the dialog, with the item `start` selected.

        `read` returns the present items, and `is_whole` whether every board could be read. `answers` holds the answers
        given so far to each prompt's questions, by request id. Each newly selected item is added to `seen`, and passed
        to `on_need`.
        `on_cover` is called with the dialog's height, and whether the diff should be shown below it.
        """
        super().__init__("Needs you", "n next · esc close")
        self._read, self._is_whole = read, is_whole
        # Maps each key that the person has chosen in the settings to the default key that it stands for.
        self._remapped = {
            key: KEYS[name].default for name in _REMAPPED for key in keymap.own.get(name, ()) if key in _TYPED
        }
        self.items, self.item = read(), start
        self._guard, self._answers_so_far, self._on_need, self._on_cover = guard, answers, on_need, on_cover
        self._index, self._seen = 0, seen
        self._queue, self._answers = Menu(id="queue"), Menu(id="answers")
        self._heading, self._story, self._verbs = Bar(id="heading"), LongPage(id="story"), Bar(id="verbs")
        self._listed: list[tuple[Need, str, str]] = []
        self._shown_item: object = ()
        self._request: Request | None = None  # the host's prompt on the screen, if this dashboard holds it
        self._companions: tuple[Companion, ...] = ()  # as they are on the screen
        self._has_companions = False  # also while they are left out
        self._is_alone = False  # the person wants to answer only the request in hand
        self._chosen: frozenset[int] = frozenset()  # the ticked options of a question that takes several
        self._is_new_request = False  # the prompt has not yet been drawn to its end
        self._was_too_soon = False  # the guard has refused a key for this item
        self._wait_story_cache: tuple[object, list[Line]] = ((), [])

    @property
    def need(self) -> Need | None:
        return self.item.need if self.item else None

    @property
    def _question(self) -> Question | None:
        """Return the held prompt's next unanswered question, if it asks any."""
        request = self._request
        if not request or not request.questions:
            return None
        return request.questions[len(self._answers_so_far.get(request.id, ()))]

    @property
    def _options(self) -> tuple[str, ...]:
        """Return the answers that the keys 1 to 9 pick for the selected item."""
        if question := self._question:
            return tuple(option.label for option in question.options[:9])
        item = self.item
        if item and item.need.kind == "question" and (asked := item.picture.messages.get(item.need.id)):
            return asked.options[:9]
        return ()

    @property
    def _keys(self) -> dict[str, str]:
        """Return the keys that apply to the selected item, each with its verb."""
        if not (request := self._request):
            return dict(KINDS[self.need.kind].keys) if self.need else {}
        verbs: dict[str, str] = dict(KINDS[request.kind].prompt_keys)
        verbs |= {key: f"this {reach}" for key, reach in self._reaches.items()}
        if self._has_companions:
            verbs["o"] = "with the others" if self._is_alone else "only this"
        if self._chosen:
            verbs["enter"] = "send"
        if self._answers_so_far.get(request.id):
            verbs["backspace"] = "back"
        if not request.has_no_dialog:
            verbs["h"] = "hand back"
        return verbs | {"T": "terminal"}

    @property
    def _reaches(self) -> dict[str, Reach]:
        """Return the reach of each grant that the held prompt offers, by its key."""
        if not self._request:
            return {}
        return {GRANT_KEYS[grant.reach]: grant.reach for grant in self._request.grants}

    @property
    def _is_unread(self) -> bool:
        """True if a held prompt asks for approval and its last line has not been on screen yet."""
        return bool(self._request and not self._question and not self._story.has_shown_end)

    def content(self) -> Iterable[Widget]:
        yield from (self._queue, Rule(), self._heading, self._story, self._answers, self._verbs)

    def on_mount(self) -> None:
        self._show_queue()

    def on_resize(self) -> None:
        self._show_queue()
        self.call_after_refresh(self._queue.scroll_to_highlight)

    def follow(self) -> None:
        self._show_queue()

    def _show_queue(self) -> None:
        """Read the items again and redraw the list. If the selected item has left, nothing is selected."""
        self.items, key = self._read(), self.item and self.item.key
        self._index, self.item = next(
            ((place, item) for place, item in enumerate(self.items) if item.key == key), (self._index, None)
        )
        if not (self._queue.is_mounted and self.is_current):
            return
        listed = [(item.need, item.project, age(item.picture.now - item.need.time)) for item in self.items]
        if listed != self._listed:
            self._listed, top = listed, self._queue.scroll_y
            columns = queue.columns(self.items)
            self._queue.fill((partial(queue.row, item, columns) for item in self.items), None)
            self._queue.scroll_to(y=top, animate=False)
        self._show_need()

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        if event.option in self._answers.options:
            self.action_decide(str(event.option_index + 1))
        elif event.option in self._queue.options:
            self._select(event.option_index)

    def on_bar_pressed(self, event: Bar.Pressed) -> None:
        event.stop()
        if event.key == "space":
            self.action_turn(1)
        else:
            self.action_decide(event.key)

    def on_long_page_drawn(self) -> None:
        if self._is_new_request and self._story.has_shown_end:
            self._is_new_request = False
            self._guard.hold(GLANCE_SECONDS)  # counted from this frame, however long drawing took
        self._show_keys()

    def action_step(self, steps: int) -> None:
        if self.need or steps < 0:
            self._select(self._index + steps)
        else:  # the selected item has left, so the next one has moved into its place
            self._select(min(self._index, len(self._listed) - 1))

    def action_turn(self, pages: int) -> None:
        self._story.turn(pages)

    def action_press(self, key: str) -> None:
        """Handle a typed key. A key that the person remapped in the settings wins over the queue's own use of it."""
        key = self._remapped.get(key, key)
        if key == "n":
            self._select_next()
        else:
            self.action_decide(key)

    def action_decide(self, key: str) -> None:
        """Close the dialog with the decision that the key stands for, unless the key came too soon.

        On a prompt that has not been shown to its end, a key that allows turns the page instead. In a question that
        takes several answers, a digit ticks an option.
        """
        place = int(key) - 1 if key.isdecimal() else -1
        option = self._options[place] if 0 <= place < len(self._options) else ""
        verb, reach = self._keys.get(key), self._reaches.get(key)
        allows = key == "a" or reach is not None
        if not self.item or not (option or verb):
            self._guard.hold(GLANCE_SECONDS)  # the person seems to be typing text that is not meant for this item
        elif allows and self._is_unread:
            self._guard.hold(GLANCE_SECONDS)
            self._story.turn(1)
        elif not self._guard.admits() or (allows and self._is_new_request and not self._question):
            self._was_too_soon = True
            self._show_keys()
        elif (question := self._question) and question.several and option:
            self._chosen ^= {place}
            self._show_need()
        elif key == "o":
            self._is_alone = not self._is_alone
            self._show_need()
        elif reach:
            self.close(Decision(self.item, "allow", "", self._request, reach, answered_with(self._companions, reach)))
        elif verb == "send":
            picked = ", ".join(self._options[place] for place in sorted(self._chosen))
            self.close(Decision(self.item, "answer", picked, self._request))
        else:
            same = answered_with(self._companions, None)
            self.close(Decision(self.item, verb or "answer", option, self._request, None, same))

    def _select_next(self) -> None:
        """Select a blocked agent that has not been in hand yet, or else the next item."""
        blocked = first_blocked(self.items, self._seen)
        if not (blocked or self.item):
            blocked = first_blocked(self.items, seen=())
        if blocked:
            self._select([item.key for item in self.items].index(blocked.key))
        else:
            self.action_step(1)

    def _select(self, place: int) -> None:
        if self.items:
            self._index = place % len(self.items)
            self.item = self.items[self._index]
            self._show_need()

    def _show_need(self) -> None:
        """Draw the selected item. If it is another than before, start at its top and raise the guard as needed."""
        item = self.item
        waiting = item and item.picture.host_wait(item.need)
        self._request = None
        if waiting and waiting.is_held:
            self._request = waiting.request
        self._queue.highlighted = self._index if item else None
        shown_item = (item and item.key, self._request)
        if shown_item != self._shown_item:
            self._shown_item, self._chosen, self._was_too_soon = shown_item, frozenset(), False
            self._is_new_request, self._is_alone = self._request is not None, False
            options: tuple[str, ...] = ()  # a prompt's options are drawn as a part of its text
            if self._request:
                self._guard.hold(GLANCE_SECONDS)
            else:
                self._guard.hold_if_queue_changed()
                options = self._options
            self._story.start_over()
            self._answers.fill((partial(_option_line, *entry) for entry in enumerate(options, 1)), None)
            if item:
                self._seen.add(item.key)
                self._on_need(item)
        self._follow_companions()
        heading = queue.heading(item) if item else []
        self._heading.show([Part(heading)])
        self._story.fill(self._story_lines(self.app.size.width - _FRAME_CELLS))
        self._arrange()
        self._show_keys()

    def _follow_companions(self) -> None:
        """Find the requests that a key would answer too. If one is new, the prompt has to be read again."""
        found: tuple[Companion, ...] = ()
        if self.item and self._request:
            found = companions_of(self._request, self.item.picture.host_waits.values())
        self._has_companions = bool(found)
        if self._is_alone:
            found = ()
        if any(one not in self._companions for one in found):
            self._is_new_request = True
            self._guard.hold(GLANCE_SECONDS)
            self._story.start_over()
        self._companions = found

    def _story_lines(self, width: int) -> list[Line]:
        if not self.item:
            if self.items:
                return [[("Nothing is in hand. Press n for the next item.", "muted")]]
            if self._is_whole():
                return [[("The queue is empty now.", "muted")]]
            return [[("What needs you is unknown.", "muted")]]
        need, picture = self.item.need, self.item.picture
        if not (waiting := picture.host_wait(need)):
            return queue.story(need, picture, width)
        facts = (waiting, tuple(self._answers_so_far.get(waiting.wait.request, ())), self._chosen, width)
        if (facts, self._companions) != self._wait_story_cache[0]:  # cached, since a request can be a whole file
            lines = queue.wait_story(*facts)
            if self._request:
                above = grants.same_request_lines(waiting.agent.name, self._companions, width)
                lines = above + lines + grants.grant_lines(self._request, self._companions, width)
            self._wait_story_cache = (facts, self._companions), lines
        return self._wait_story_cache[1]

    def _arrange(self) -> None:
        """Size the dialog to half the screen's height, or more for a long item that has no diff to show below it."""
        room = self.app.size.height - 2
        listed = max(1, min(len(self._listed), room // 8))
        has_diff = bool(self.need and KINDS[self.need.kind].shows_diff and self.need.task_id is not None)
        if has_diff:
            wanted = _FRAME_ROWS + listed + 1
        else:
            wanted = _FRAME_ROWS + listed + len(self._story.lines) + self._answers.option_count
        height = min(room, max(room // 2, wanted))
        self._queue.styles.height, self.box.styles.height = listed, height
        self.box.border_title = queue.title(self.items, self.item)
        self._on_cover(height, has_diff)

    def _show_keys(self) -> None:
        verbs = self._keys
        if same := answered_with(self._companions, None):
            verbs |= {key: f"{verbs[key]} {len(same) + 1}" for key in "ax"}
        if self._is_unread and self._story.below:
            verbs = {key: verb for key, verb in verbs.items() if key not in self._reaches} | {"a": "read on"}
        left = []
        if (question := self._question) and (count := len(self._options)):
            does = " tick" if question.several else " pick"
            left.append(Part([(f"1-{count}", "bold accent"), (does, "")]))
        # A default key that the person has given to another action leaves its verb to the mouse.
        labels = dict.fromkeys(self._remapped, "click:") | {usual: own for own, usual in self._remapped.items()}
        left += [
            Part([(labels.get(key, key), "bold accent"), (f" {verb}", "")], key, key in "hT")
            for key, verb in verbs.items()
        ]
        below = ""
        if self._story.below:
            below = f" ↓ {counted(self._story.below, 'more line')} "
        too_soon: Line = []
        if self._was_too_soon:
            too_soon = [("too soon: press again", "warn")]
        self._verbs.show(left, [Part(too_soon), Part([(below, "warn reverse")], "space")])


def _option_line(number: int, option: str, width: int) -> Line:
    return [(f"{number} ", "bold accent"), (one_line(option), "")]
