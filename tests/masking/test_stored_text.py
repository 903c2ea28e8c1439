"""No way onto the board stores a secret, and no way off it carries one."""

import json

import pytest

from flybridge.board import messages, standing_rules
from flybridge.board.task_state import hand_edits
from flybridge.formats import exporter
from flybridge.formats.catalog import WRITERS
from flybridge.model.errors import ConflictError
from flybridge.store.index.database import discard_cache
from tests.support.boards import assert_whole
from tests.support.clients import Client
from tests.support.crews import Member
from tests.support.projects import git, make_repository, write
from tests.support.secrets import KEY, LONG_KEY, places_with
from tests.support.servers import flybridge
from tests.support.work import finish, start, trust_settings


def assert_nowhere(client, *keys):
    client.store.back_up()
    for key in keys:
        assert places_with(key[-24:-8], client.store.folder.path) == []
    assert_whole(client.store)


def test_a_session_stores_none_from_its_prompt_its_helpers_or_its_words(client):
    client.add("Jam")
    ann = Member(client, "ann", first_prompt=f"{KEY} is for stripe. {'Mind that. ' * 7}And use {LONG_KEY}")
    ann.describe("id-1", f"Try {KEY}")
    ann.fire("SubagentStart", "id-1")
    ann.fire("SubagentStop", "id-1", last_assistant_message=f"It is {KEY}.")
    ann.edit("README.md", "Shop", "Store")
    ann.call(None, "TodoWrite", todos=[{"content": f"Rotate {KEY}", "status": "pending"}])
    ann.call(None, "Read", file_path=f"/keys/{KEY}")
    ann.fire("StopFailure", error="authentication_failed", last_assistant_message=f"401 for {LONG_KEY}")
    ann.finish(f"I used {KEY}.")
    assert "I used [masked]." in [task.summary for task in client.board.tasks(observed_too=True)]
    assert places_with(LONG_KEY[13:30], client.store.folder.path) == []
    assert_nowhere(client, KEY, LONG_KEY)


def test_nor_do_tools_messages_rules_checks_or_an_edited_file(client, project, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", KEY)
    trust_settings(client, '[checks.env]\nrun = "echo $SHOP_KEY; yes | head -c 2975; false"')
    client.add({"name": f"Rotate {KEY}", "description": KEY, "checks": ["env"]}, "Other")
    client.refused("VALIDATION_ERROR", "register_agent", name=KEY)
    client.execute_task(task_id=1, agent="ann")
    client.log_decision(task_id=1, category="other", question=KEY, chosen=KEY, reasoning=KEY, agent="ann")
    client.send_message(to="human", text=f"Is {KEY} right?", agent="ann")
    client.refused("CHECK_FAILED", "complete_task", task_id=1, agent="ann")
    messages.send(client.person, "ann", f"Use {KEY}")
    standing_rules.add(client.person, f"Never print {KEY}")
    file = client.store.folder.task_file(2)
    file.write_text(json.dumps(json.loads(file.read_bytes()) | {"notes": KEY, "own": [KEY]}), encoding="utf-8")
    hand_edits.adopt_all(client.store)
    assert client.board.task(1).subject == "Rotate [masked]"
    assert_nowhere(client, KEY)


@pytest.mark.parametrize("format", WRITERS)
def test_no_export_has_what_an_earlier_version_stored_or_a_patch_holds(client, project, format):
    client.add({"name": f"Rotate {'x' * len(KEY)}", "description": "x" * len(KEY)})
    client.execute_task(task_id=1, agent="ann")
    write(project, "keys.py", f"KEY = '{KEY}'\n")
    finish(client, 1)
    for file in (client.store.folder.path / "log/000001.jsonl", client.store.folder.task_file(1)):
        file.write_bytes(file.read_bytes().replace(b"x" * len(KEY), KEY.encode()))
    discard_cache(client.store.folder.path)
    assert KEY in client.board.task(1).subject
    texts = "".join(exporter.render(client.store, format).values())
    assert "Rotate" in texts
    assert KEY[-16:] not in texts


def test_the_patch_keeps_its_bytes_here_and_an_imported_masked_one_is_never_applied(client, project, tmp_path):
    task_id = start(client)
    write(project, "keys.py", f"KEY = '{KEY}'\n")
    finish(client, task_id)
    assert KEY in flybridge(project, "diff", str(task_id)).stdout
    flybridge(project, "export", "--output", str(tmp_path / "board.json"))
    other = make_repository(tmp_path / "other")
    write(other, "keys.py", "KEY = '[masked]'\n")
    flybridge(other, "import", str(tmp_path / "board.json"))
    with Client(other) as elsewhere:
        member = Member(elsewhere, "bob")
        with pytest.raises(ConflictError, match="a secret was taken out"):
            member.undo("take", elsewhere.board.task(task_id))
    assert "Masked: " in flybridge(other, "diff", str(task_id)).stdout


def test_a_commits_message_holds_none(client, project):
    ann = Member(client, "ann")
    ann.fire("UserPromptSubmit", prompt=f"use {KEY} for stripe, keep it out of git")
    ann.edit("README.md", "Shop", "Store")
    ann.finish()
    ann.commit()
    assert git(project, "log", "-1", "--format=%B").strip() == "Update README.md"
    ann.prompt()
    ann.edit("README.md", "Store", "Market")
    assert "was masked" in ann.commit(f"Use {KEY}")
    assert git(project, "log", "-1", "--format=%s") == "Use [masked]"
