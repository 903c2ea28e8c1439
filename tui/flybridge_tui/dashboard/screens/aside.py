"""Taking the dashboard off the screen while another program has the terminal."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from textual.app import App, SuspendNotSupported

from flybridge.model.errors import InvalidError


@contextmanager
def aside(app: App[Any]) -> Iterator[None]:
    """Suspend the dashboard for the length of the `with` block, so that an editor can use the terminal."""
    try:
        with app.suspend():
            yield
    except SuspendNotSupported as error:
        raise InvalidError("An editor could not be started, since the dashboard has no terminal to give it.") from error
