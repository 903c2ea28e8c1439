"""An in-process client on a scratch project, with a clock that only the test moves."""

from contextlib import ExitStack

import pytest

from tests.support.clients import Client, Clock


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def connect(project, clock):
    """Each call stands for another server process on the same board."""
    with ExitStack() as clients:
        yield lambda **options: clients.enter_context(Client(project, clock=clock, **options))


@pytest.fixture
def client(connect):
    return connect()
