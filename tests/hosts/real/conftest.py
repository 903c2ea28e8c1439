import os

import pytest

from flybridge.store import error_log
from tests.support.clients import Client
from tests.support.servers import flybridge


@pytest.fixture
def host(request, project, scratch_home):
    """The scenario's program, after `flybridge init` and what that leaves to the person."""
    assert os.environ.get("FLYBRIDGE_TEST_HOSTS"), "FLYBRIDGE_TEST_HOSTS names the npm folder; see docs/hosts.md"
    program = request.param(project, scratch_home)
    flybridge(project, "init", "--host", program.name)
    program.after_init()
    yield program
    assert error_log.since(str(project / ".flybridge"), 0) == []


@pytest.fixture
def client(host):
    with Client(host.project) as client:
        yield client
