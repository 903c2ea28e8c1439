"""The queue of what needs the person, with the one in hand shown in full.

Only the person's own key puts an item in hand. One that leaves is not replaced, and the guard refuses a key that was
pressed before the item could be read.
"""

import string
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import ClassVar, NamedTuple

from textual.binding import BindingType
from textual.widget import Widget
from textual.widgets import OptionList, Rule

from flybridge.board.queue.kinds import KINDS
from flybridge.board.queue.queue_items import Need
from flybridge.model.waits import Question, Request
from flybridge.model.wording import counted, one_line
from flybridge_tui.dashboard.drawing import queue
from flybridge_tui.dashboard.drawing.glyphs import age
from flybridge_tui.dashboard.drawing.line import Line
from flybridge_tui.dashboard.keys import KEYS, Keymap
from flybridge_tui.dashboard.panels.bars import Bar, Part
from flybridge_tui.dashboard.screens.dialog import Dialog, keys
from flybridge_tui.dashboard.screens.widgets import LongPage, Menu
from flybridge_tui.dashboard.state.guard import GLANCE_SECONDS, Guard
from flybridge_tui.dashboard.state.queue import Item

_FRAME_ROWS, _FRAME_CELLS = 5, 5  # the border, the rule, the heading and the keys; the border, margins and scrollbar
_REMAPPED = ("approve", "reject", "message", "terminal", "next_need")  # the board's keys that it has too
_TYPED = [key for key in (*string.ascii_letters, *string.digits, "enter", "backspace") if key not in tuple("njkq")]


class Decision(NamedTuple):
    item: Item
    verb: str
    option: str = ""  # the answer that was picked
    request: Request | None = None  # the held one that was on the screen

    @property
    def need(self) -> Need:
        return self.item.need


class Needs(Dialog[Decision]):
    BINDINGS: ClassVar[list[BindingType]] = keys(
        {"n,j,down,tab": "step(1)", "k,up,shift+tab": "step(-1)", "pagedown,space": "turn(1)", "pageup": "turn(-1)"}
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
        on_need: Callable[[Item], object],
        on_cover: Callable[[int, bool], object],
    ) -> None:
        """`answers` are those so far, by request. `on_cover` gets the height, and whether a diff belongs below."""
        super().__init__("Needs you", "n next · esc close")
        self._read, self._is_whole = read, is_whole
        self._own = {key: KEYS[name].default for name in _REMAPPED for key in keymap.own.get(name, ()) if key in _TYPED}
        self.items, self.item = read(), start
        self._guard, self._given, self._on_need, self._on_cover = guard, answers, on_need, on_cover
        self._place = 0
        self._queue, self._answers = Menu(id="queue"), Menu(id="answers")
        self._heading, self._story, self._verbs = Bar(id="heading"), LongPage(id="story"), Bar(id="verbs")
        self._listed: list[tuple[Need, str, str]] = []
        self._in_hand: object = ()
        self._request: Request | None = None  # held, and drawn
        self._chosen: frozenset[int] = frozenset()
        self._is_fresh = self._was_early = False
        self._wait_story: tuple[object, list[Line]] = ((), [])

    @property
    def need(self) -> Need | None:
        return self.item.need if self.item else None

    @property
    def _question(self) -> Question | None:
        request = self._request
        return request.questions[len(self._given.get(request.id, ()))] if request and request.questions else None

    @property
    def _options(self) -> tuple[str, ...]:
        if question := self._question:
            return tuple(option.label for option in question.options[:9])
        item = self.item
        asked = item.picture.messages.get(item.need.id) if item and item.need.kind == "question" else None
        return asked.options[:9] if asked else ()

    @property
    def _keys(self) -> dict[str, str]:
        if not (request := self._request):
            return dict(KINDS[self.need.kind].keys) if self.need else {}
        send = {"enter": "send"} if self._chosen else {}
        back = {"backspace": "back"} if self._given.get(request.id) else {}
        return {**KINDS[request.kind].prompt_keys, **send, **back, "h": "hand back", "T": "terminal"}

    @property
    def _is_unread(self) -> bool:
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
        self.items, key = self._read(), self.item and self.item.key
        self._place, self.item = next(
            ((place, item) for place, item in enumerate(self.items) if item.key == key), (self._place, None)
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
            self._take(event.option_index)

    def on_bar_pressed(self, event: Bar.Pressed) -> None:
        event.stop()
        self.action_turn(1) if event.key == "space" else self.action_decide(event.key)

    def on_long_page_drawn(self) -> None:
        if self._is_fresh and self._story.has_shown_end:
            self._is_fresh = False
            self._guard.hold(GLANCE_SECONDS)  # from the frame, however long that took
        self._show_keys()

    def action_step(self, steps: int) -> None:
        self._take(self._place + steps if self.need or steps < 0 else min(self._place, len(self._listed) - 1))

    def action_turn(self, pages: int) -> None:
        self._story.turn(pages)

    def action_press(self, key: str) -> None:
        """The person's own mapping wins over the queue's keys."""
        self.action_step(1) if (key := self._own.get(key, key)) == "n" else self.action_decide(key)

    def action_decide(self, key: str) -> None:
        place = int(key) - 1 if key.isdecimal() else -1
        option, verb = self._options[place] if 0 <= place < len(self._options) else "", self._keys.get(key)
        if not self.item or not (option or verb):
            self._guard.hold(GLANCE_SECONDS)  # the person is typing, and not to this item
        elif key == "a" and self._is_unread:
            self._guard.hold(GLANCE_SECONDS)
            self._story.turn(1)
        elif not self._guard.admits() or (key == "a" and self._is_fresh and not self._question):
            self._was_early = True
            self._show_keys()
        elif (question := self._question) and question.several and option:
            self._chosen ^= {place}
            self._show_need()
        elif verb == "send":
            picked = ", ".join(self._options[place] for place in sorted(self._chosen))
            self.close(Decision(self.item, "answer", picked, self._request))
        else:
            self.close(Decision(self.item, verb or "answer", option, self._request))

    def _take(self, place: int) -> None:
        if self.items:
            self._place = place % len(self.items)
            self.item = self.items[self._place]
            self._show_need()

    def _show_need(self) -> None:
        item = self.item
        waiting = item and item.picture.host_wait(item.need)
        self._request = waiting.request if waiting and waiting.is_held else None
        self._queue.highlighted = self._place if item else None
        if (in_hand := (item and item.key, self._request)) != self._in_hand:
            self._in_hand, self._chosen, self._was_early = in_hand, frozenset(), False
            self._is_fresh = self._request is not None
            self._guard.hold(GLANCE_SECONDS) if self._request else self._guard.hold_if_queue_changed()
            self._story.start_over()
            options = () if self._request else self._options
            self._answers.fill((partial(_answer, *entry) for entry in enumerate(options, 1)), None)
            if item:
                self._on_need(item)
        self._heading.show([Part(queue.heading(item) if item else [])])
        self._story.fill(self._write(self.app.size.width - _FRAME_CELLS))
        self._arrange()
        self._show_keys()

    def _write(self, width: int) -> list[Line]:
        if not self.item:
            if self.items:
                return [[("Nothing is in hand. Press n for the next item.", "muted")]]
            return [[("The queue is empty now." if self._is_whole() else "What needs you is unknown.", "muted")]]
        need, picture = self.item.need, self.item.picture
        if not (waiting := picture.host_wait(need)):
            return queue.story(need, picture, width)
        facts = (waiting, tuple(self._given.get(waiting.wait.request, ())), self._chosen, width)
        if facts != self._wait_story[0]:  # a request can be a whole file
            self._wait_story = facts, queue.wait_story(*facts)
        return self._wait_story[1]

    def _arrange(self) -> None:
        """The upper half, and more for a long item unless its diff is to be seen below."""
        room = self.app.size.height - 2
        listed = max(1, min(len(self._listed), room // 8))
        has_diff = bool(self.need and KINDS[self.need.kind].shows_diff and self.need.task_id is not None)
        wanted = _FRAME_ROWS + listed + len(self._story.lines) + self._answers.option_count
        height = min(room, max(room // 2, _FRAME_ROWS + listed + 1 if has_diff else wanted))
        self._queue.styles.height, self.box.styles.height = listed, height
        self.box.border_title = f"Needs you · {self._place + 1} of {len(self._listed)}" if self.need else "Needs you"
        self._on_cover(height, has_diff)

    def _show_keys(self) -> None:
        verbs = self._keys | ({"a": "read on"} if self._is_unread and self._story.below else {})
        left = []
        if (question := self._question) and (count := len(self._options)):
            left.append(Part([(f"1-{count}", "bold accent"), (" tick" if question.several else " pick", "")]))
        labels = dict.fromkeys(self._own, "click:") | {usual: own for own, usual in self._own.items()}
        left += [
            Part([(labels.get(key, key), "bold accent"), (f" {verb}", "")], key, key in "hT")
            for key, verb in verbs.items()
        ]
        below = f" ↓ {counted(self._story.below, 'more line')} " if self._story.below else ""
        early = "too soon: press again" if self._was_early else ""
        self._verbs.show(left, [Part([(early, "warn")] * bool(early)), Part([(below, "warn reverse")], "space")])


def _answer(number: int, option: str, width: int) -> Line:
    return [(f"{number} ", "bold accent"), (one_line(option), "")]
