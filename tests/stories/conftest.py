"""Each story has a project on which only `flybridge init` was run, and the dashboard open in a terminal."""

import pytest

from tests.support.projects import commit_all, write
from tests.support.servers import flybridge
from tests.support.terminals import in_terminal


@pytest.fixture
def shop(project):
    write(project, "shop/cart.py", "def total(items):\n    return sum(items)\n")
    commit_all(project)
    flybridge(project, "init", "--host", "claude")
    commit_all(project, "Connect Flybridge")
    return project


@pytest.fixture
def screen(shop):
    with in_terminal(shop) as terminal:
        yield terminal
        terminal.press("q")
        terminal.see("ended with 0")
