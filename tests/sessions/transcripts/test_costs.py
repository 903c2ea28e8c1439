"""Each request is priced by its own fields and date, and counts once. Today's figure never falls."""

import json
import time
from datetime import UTC, datetime

import pytest

from flybridge.board import daily_spending
from flybridge.hosts.transcript_entries import Terms, Usage
from flybridge.model import amounts
from flybridge.model.effort import TokenCount
from flybridge.sessions import host_events
from flybridge.sessions.costs.model_prices import PriceList
from flybridge.sessions.transcripts import usage_sync
from flybridge.upkeep import board_checkup
from tests.sessions.transcripts.lines import Claude
from tests.support.dashboards import dashboard

SONNET = "claude-sonnet-4-5"  # $3 for a million tokens of input, and $15 for output
MILLION = 1_000_000


def answer(written, key, model=SONNET, **usage):
    usage = {"input_tokens": 0, "output_tokens": 0} | usage
    written.add(type="assistant", message={"id": key, "model": model, "content": [], "usage": usage})


def today(client):
    return daily_spending.on_day(client.board, daily_spending.day_of(time.time()))


@pytest.mark.parametrize(
    ("usage", "dollars"),
    [
        ({"cache_creation_input_tokens": 100_000}, 0.375),
        ({"cache_creation_input_tokens": 100_000, "cache_creation": {"ephemeral_1h_input_tokens": 100_000}}, 0.6),
        ({"input_tokens": 300_000}, 1.8),
        ({"output_tokens": 1000, "server_tool_use": {"web_search_requests": 2}}, 0.035),
        ({"iterations": [{"type": "advisor_message", "model": "claude-opus-4-5", "output_tokens": 1000}]}, 0.025),
    ],
    ids=["a short cache", "an hour's cache", "a long context", "searches", "an adviser"],
)
def test_a_request_is_priced_by_each_field_that_changes_its_price(join, usage, dollars):
    ada = join()
    answer(ada, "msg_1", **usage)
    assert ada.agent().effort.cost == pytest.approx(dollars)


def test_the_tokens_in_an_agents_file_add_up_to_all_of_them(join, project):
    ada = join()
    answer(ada, "msg_1", cache_creation_input_tokens=900, cache_creation={"ephemeral_1h_input_tokens": 600})
    stored = json.loads((project / f".flybridge/agents/{ada.agent().name}.json").read_bytes())["effort"]
    assert stored["tokens"] == {"input": 0, "output": 0, "cache_read": 0, "cache_write": 900}
    assert stored["models"][SONNET]["cache_write_1h"] == 600


def test_a_request_is_priced_at_its_own_date_whatever_was_cached_before(tmp_path):
    def cost(month):
        request = Usage(None, "o3", TokenCount(input=MILLION))
        return PriceList(cache=tmp_path / "prices.json").list_cost(request, datetime(2025, month, 1).timestamp())

    assert [cost(month).dollars for month in (5, 7, 5)] == [10, 2, 10]


@pytest.mark.parametrize("model", ["anthropic/claude-sonnet-4.5", "global.anthropic.claude-sonnet-4-5-20250929-v1:0"])
def test_a_resellers_name_for_a_model_has_a_price(model):
    assert PriceList().list_cost(Usage(None, model, TokenCount(output=1000)), time.time()).dollars == 0.015


def test_terms_that_the_table_lacks_make_a_lower_bound():
    request = Usage(None, SONNET, TokenCount(output=1000), terms=Terms(is_fast=True))
    assert PriceList().list_cost(request, time.time()) == (0.015, True)


def test_what_a_fork_has_copied_counts_for_its_parent_alone(join, client):
    ada = join(model=SONNET)
    ada.run("pytest", "1 passed in 0.1s")
    ada.rest()
    copied = ada.path.read_bytes()
    bob = join("bob", model=SONNET)
    bob.path.write_bytes(copied)
    bob.say("Its own.")
    bob.add(type="cost-state", totalCostUSD=5)
    assert [(one.agent().effort.tokens.output, one.agent().effort.calls) for one in (ada, bob)] == [(5, 1), (5, 0)]
    assert today(client).cost == pytest.approx(2 * 135 / MILLION)
    assert len(client.events("agent.tested")) == 1


def test_the_hosts_figure_adds_only_what_the_session_and_its_sub_agents_lack(join, client):
    ada, bob = join(), join("bob", parent="ada")
    answer(ada, "msg_1", output_tokens=100_000)
    answer(bob, "msg_2", output_tokens=100_000)
    ada.add(type="cost-state", totalCostUSD=3.25)
    host_events.end_session(client.store, "id-ada")
    assert [one.agent().effort.cost for one in (ada, bob)] == [1.75, 1.5]
    assert today(client).cost == 3.25


def test_a_lower_figure_of_the_host_lowers_nothing(join):
    ada = join()
    answer(ada, "msg_1", output_tokens=100_000)
    ada.add(type="cost-state", totalCostUSD=0.5)
    assert ada.agent().effort.cost == 1.5


@pytest.mark.anyio
async def test_the_header_has_todays_requests_also_after_their_session_has_ended(join, client):
    ada = join()
    answer(Claude(ada.path, SONNET, clock=lambda: datetime(2026, 1, 5, tzinfo=UTC).timestamp()), "old", output_tokens=9)
    answer(ada, "msg_1", output_tokens=100_000)
    async with dashboard(client) as shown:
        await shown.see("100k tokens · $1.50 today", "1 agent")
        host_events.end_session(client.store, "id-ada")
        await shown.see("100k tokens · $1.50 today", "0 agents")


def test_a_format_that_has_drifted_makes_the_figures_unknown_and_the_doctor_says_why(join, client):
    ada = join(model=SONNET)
    ada.say("One.")
    counted = ada.agent().bookmarks
    for number in range(8):
        ada.add(type="reply", uuid=str(number), version="3.0.0", spent={"in": 10})
    usage_sync.settle(client.store, ada.agent().name)

    effort = ada.agent().effort
    assert (amounts.tokens(effort), amounts.cost(effort), ada.agent().bookmarks) == ("unknown", "unknown", counted)
    assert today(client).partial
    [finding] = [found for found in board_checkup.check_project(client.store) if found.subject == "transcript"]
    assert not finding.ok
    assert "version 3.0.0" in finding.detail
