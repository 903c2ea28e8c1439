import time

import pytest

from flybridge.evidence import refresh
from tests.dashboard.scene import START, set_scene
from tests.support.clients import Client, Clock


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def utc():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "UTC")
        time.tzset()
        yield
    time.tzset()


@pytest.fixture
def clock():
    return Clock(START)


@pytest.fixture
def client(project, clock):
    with Client(project, clock=clock) as client:
        yield client


@pytest.fixture
def team(client, project, clock):
    """The client, on a board where a team is half way through a plan."""
    set_scene(client, project, clock)
    refresh.refresh(client.store)  # or the dashboard's upkeep would, at any moment of the test
    return client
