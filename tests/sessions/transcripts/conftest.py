import pytest

from flybridge.board.agents.registration import HostIdentity
from flybridge.board.caller import Caller
from flybridge.sessions import host_events, turn_ends
from flybridge.sessions.host_events import Sighting
from flybridge.sessions.transcripts import usage_sync
from tests.sessions.transcripts.lines import FORMS
from tests.support.clients import Client


@pytest.fixture
def client(project):
    """On the real clock, as transcripts are."""
    with Client(project) as client:
        yield client


@pytest.fixture
def join(client, tmp_path):
    """An agent at work, as its first hook leaves it. Returns its transcript, whose `agent()` follows it first."""

    def join(name="ada", host="claude", model="some-model", parent=None):
        written = FORMS[host](tmp_path / "transcripts" / f"{name}.jsonl", model)
        written.prompt("Mend it")
        identity = HostIdentity(host, f"id-{name}", parent and f"id-{parent}", name)
        seen = Sighting(identity, at_work=True, prompt="Mend it", transcript=str(written.path), window=1000)
        host_events.note(Caller.upkeep(client.store), seen)

        def agent():
            usage_sync.follow_all(client.store)
            return client.board.agent(identity.id)

        written.agent = agent
        written.rest = lambda: turn_ends.finish(client.store, agent(), turn_ends.Finish("Done.", is_root=not parent))
        return written

    return join
