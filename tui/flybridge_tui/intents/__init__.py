"""What the keys do. Each key in keys.py runs the function of its name in one of these modules."""

from collections.abc import Awaitable, Callable

from flybridge_tui.controller import Controller
from flybridge_tui.intents import attending, judging, looking, moving, planning, steering
from flybridge_tui.keys import KEYS

INTENTS: dict[str, Callable[[Controller], Awaitable[None] | None]] = {
    name: function
    for module in (attending, judging, looking, moving, planning, steering)
    for name, function in vars(module).items()
    if name in KEYS and getattr(function, "__module__", "") == module.__name__
}
