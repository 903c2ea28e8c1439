"""Standing rules in the real hosts' requests."""

import json
import threading

import pytest

from tests.hosts.real.copilot import Copilot
from tests.hosts.real.model import Model
from tests.hosts.real.opencode import OpenCode
from tests.hosts.real.programs import Claude
from tests.hosts.real.scenarios import scenario
from tests.support.clients import Client
from tests.support.servers import eventually, flybridge

pytestmark = pytest.mark.real_host


class Forgetful(Model):
    """Says that the sub-agent's context is full after its second request."""

    def bill(self, request, *, writes_cache):
        served = super().bill(request, writes_cache=writes_cache)
        is_full = len(self.served["A"]) == 2 and self.served["A"][-1] == served
        return served._replace(cache_read=985_000) if is_full else served


@scenario("rule")
def test_a_rule_is_in_a_new_sub_agents_first_request_once(host, project):
    flybridge(project, "rule", "add", "NO_NEW_DEPS")
    wait = lambda: eventually(lambda: len(model.requests["A"]) == 2, 120) and "done"  # noqa: E731
    model = Model({"ROOT": [host.spawn("A"), wait], "A": [host.shell("echo a"), host.finish("A")]})
    host.run(model)
    assert [request.count("NO_NEW_DEPS") for request in (model.requests["ROOT"][0], *model.requests["A"])] == [1, 1, 1]


@scenario("compaction", only=[Claude])
def test_a_claude_code_sub_agent_has_the_rule_and_its_task_after_a_compaction(host, project):
    flybridge(project, "rule", "add", "NO_NEW_DEPS")
    flybridge(project, "add", "Tidy", "--description", "THE_SHELVES")
    turns = [host.board("execute_task", task_id=1), host.shell("echo BEFORE_IT"), "<summary>ROLE_A goes on</summary>"]
    model = Forgetful({"ROOT": [host.spawn("A")], "A": [*turns, "Done"]})
    host.run(model)

    after = model.requests["A"][3]
    assert ("ROLE_A goes on" in after, "dependency_summaries" in after) == (True, False)
    assert (after.count("NO_NEW_DEPS"), "Tidy: THE_SHELVES" in after) == (1, True)
    with Client(project) as client:
        assert client.board.agent(client.board.task(1).owner).parent


@scenario("compaction", only=[OpenCode])
def test_an_opencode_sub_agent_has_the_rule_and_its_task_after_a_compaction(host, project):
    """Its summary is no prompt, so the mock finds the role again only in the task."""
    flybridge(project, "rule", "add", "NO_NEW_DEPS")
    flybridge(project, "add", "Tidy", "--description", "THE_SHELVES of ROLE_A")
    turns = [host.board("execute_task", task_id=1), host.shell("echo BEFORE_IT"), "Done"]
    model = Forgetful({"ROOT": [host.spawn("A")], "A": turns})
    host.run(model)

    after = model.requests["A"][2]
    assert ("What did we do so far?" in after, "dependency_summaries" in after) == (True, False)
    assert (after.count("NO_NEW_DEPS"), "Tidy: THE_SHELVES" in after) == (1, True)
    with Client(project) as client:
        assert client.board.agent(client.board.task(1).owner).parent


class SummarisingAside(Forgetful):
    """For a host that asks for the summary while the agent goes on."""

    def __init__(self, scripts):
        super().__init__(scripts)
        self.summarised = threading.Event()

    def answer(self, request):
        if "history is being compacted" not in json.dumps(request["messages"][-1]):
            return super().answer(request)
        self.summarised.set()
        return "<summary>ROLE_A goes on</summary>"


@scenario("compaction", only=[Copilot])
def test_a_copilot_sub_agent_has_the_rule_and_its_task_after_a_compaction(host, project):
    flybridge(project, "rule", "add", "NO_NEW_DEPS")
    flybridge(project, "add", "Tidy", "--description", "THE_SHELVES")
    meanwhile = lambda: model.summarised.wait(60) and host.shell("sleep 1")  # noqa: E731
    turns = [host.board("execute_task", task_id=1), host.shell("echo BEFORE_IT"), meanwhile, "Done"]
    model = SummarisingAside({"ROOT": [host.spawn("A")], "A": turns})
    host.run(model)

    after = model.requests["A"][3]
    assert ("ROLE_A goes on" in after, "dependency_summaries" in after) == (True, False)
    assert (after.count("NO_NEW_DEPS"), "Tidy: THE_SHELVES" in after) == (1, True)
