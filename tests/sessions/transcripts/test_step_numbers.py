"""Each call has its number among all of its agent's calls, whatever becomes of the transcript."""

import json
import shutil

import pytest

from flybridge.model.agent import Agent
from flybridge.sessions.transcripts import agent_history
from flybridge.store.live import activity
from tests.sessions.transcripts.lines import Claude
from tests.support.crews import Member
from tests.support.servers import flybridge


def numbers(client, agent, **options):
    return {deed.target: deed.number for deed in agent_history.account_of(client.store, agent, **options).deeds}


@pytest.mark.parametrize("host", ["claude", "codex", "gemini"])
def test_the_latest_calls_count_those_before_them(host, join, client):
    ada = join(host=host)
    for number in range(1, 31):
        ada.run(f"echo {number}", "x" * 1000)
    shown = numbers(client, ada.agent(), most_bytes=12_000)
    assert 1 < len(shown) < 30
    assert shown == {f"echo {number}": number for number in range(31 - len(shown), 31)}
    ada.compact()
    ada.run("echo 31")
    assert numbers(client, ada.agent())["echo 31"] == 31


def test_no_number_shifts_when_the_host_cuts_or_deletes_a_transcript(join, client, project):
    ada = join()
    ada.run("first")
    cut = ada.path.stat().st_size
    ada.run("second")
    assert numbers(client, ada.agent()) == {"first": 1, "second": 2}
    ada.path.write_bytes(ada.path.read_bytes()[cut:])
    ada.run("third")
    assert numbers(client, ada.agent()) == {"second": 2, "third": 3}

    cleared = Claude(ada.path.with_name("cleared.jsonl"), "some-model")
    cleared.run("fourth")
    paths = (str(ada.path), str(cleared.path))
    client.person.commit(lambda tx: tx.update(tx.get(Agent, "ada"), transcripts=paths))
    ada.path.unlink()
    shutil.rmtree(project / ".flybridge/cache/steps")
    [call] = json.loads(flybridge(project, "agents", "ada", "--json").stdout)["calls"]
    assert (call["target"], call["step"]) == ("fourth", 4)


def test_calls_that_are_not_counted_yet_have_no_number(join, client):
    ada = join()
    ada.run("first")
    assert numbers(client, ada.agent(), seconds=0) == {"first": None}
    assert numbers(client, ada.agent()) == {"first": 1}


def test_without_a_transcript_hooks_count_through_a_trimmed_file_and_a_new_name(client, project):
    ann = Member(client, "ann")
    for number in range(1, 1001):
        assert activity.record_call(str(project / ".flybridge"), "ann", 1.0, "Read", f"{number:120}") == number
    ann.before(None, "Read", file_path="last.py")
    activity.hand_over(str(project / ".flybridge"), "ann", "anna")
    assert activity.record_call(str(project / ".flybridge"), "anna", 2.0, "Read", "later.py") == 1002
    shown = numbers(client, ann.agent.changed(name="anna"))
    assert [shown[target] for target in (f"{1000:120}", "last.py", "later.py")] == [1000, 1001, 1002]


def test_an_early_step_comes_with_the_prompt_that_led_to_it(join, client):
    ada = join()
    ada.prompt("Paint the shed")
    for number in range(1, 8):
        ada.run(f"echo {number}", "x" * 900_000)
        if number == 4:
            ada.prompt("Now the fence")
    account = agent_history.account_around(client.store, ada.agent(), 4)
    assert (account.prompt_before(4).text, account.has_later) == ("Paint the shed", True)
    assert agent_history.prompt_of(client.store, ada.agent(), 5) == "Now the fence"
