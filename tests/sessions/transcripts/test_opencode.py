"""OpenCode's sessions, which are rows in one database."""

import itertools
import json
import sqlite3
import time
from contextlib import closing

import pytest

from flybridge.board.agents.agent_controls import REDIRECTED
from flybridge.board.agents.registration import HostIdentity
from flybridge.board.caller import Caller
from flybridge.hosts.transcript_entries import Call, Compaction, Failure, Prompt, Result, Words
from flybridge.model.effort import TokenCount
from flybridge.sessions import host_events
from flybridge.sessions.host_events import Sighting
from flybridge.sessions.transcripts import agent_efforts, agent_facts, usage_sync

TOKENS = {"input": 10, "output": 3, "reasoning": 2, "cache": {"read": 100, "write": 7}}
_ids = itertools.count()


class Rows:
    def __init__(self, file, session):
        self.file, self.session, self._numbers = file, session, itertools.count()

    def add(self, type, data):
        row = f"evt_{next(_ids)}", self.session, next(self._numbers), f"{type}.1", data
        with closing(sqlite3.connect(self.file)) as database, database:
            database.execute("CREATE TABLE IF NOT EXISTS event (id, aggregate_id, seq, type, data)")
            database.execute("INSERT INTO event VALUES (?, ?, ?, ?, ?)", row)

    def message(self, id="msg_1", **facts):
        info = {"id": id, "role": "assistant", "modelID": "some-model", "time": {"created": time.time() * 1000}}
        self.add("message.updated", json.dumps({"info": info | facts}))

    def part(self, type, **facts):
        part = {"id": f"prt_{next(_ids)}", "messageID": "msg_1", "type": type} | facts
        self.add("message.part.updated", json.dumps({"part": part, "time": time.time() * 1000}))

    def call(self, tool, given, **ending):
        key = f"prt_{next(_ids)}"
        for state in ({"status": "pending"}, {"status": "running"}, {"status": "running"}, ending):
            self.part("tool", id=key, tool=tool, state={"input": given, "time": {}} | state)


@pytest.fixture
def rows(client, tmp_path):
    rows = Rows(tmp_path / "a ?#% folder" / "opencode.db", "ses_1")
    rows.file.parent.mkdir()
    seen = Sighting(HostIdentity("opencode", "ses_1", None, "ada"), at_work=True, transcript=f"{rows.file}/ses_1")
    host_events.note(Caller.upkeep(client.store), seen)
    return rows


def test_every_kind_of_entry_is_read_once_and_from_its_own_session(client, rows):
    Rows(rows.file, "ses_2").part("text", text="Another's")
    rows.part("text", text="Mend the 购物车")
    rows.part("text", text="What a hook said", synthetic=True)
    rows.message()
    mailed = "1 failed\n\n<hook_context>\nA rule\n</hook_context>"
    rows.call("bash", {"command": "pytest"}, status="completed", output=mailed, metadata={"exit": 1})
    rows.call("edit", {"filePath": "cart.py"}, status="error", error="The user rejected permission to use this")
    rows.call("bash", {"command": "ls"}, status="error", error=REDIRECTED)
    rows.call("question", {}, status="completed", output="", metadata={"answers": [["Plum", "Pear"]]})
    rows.part("text", id="prt_words", text="", time={"start": 1})
    rows.part("text", id="prt_words", text="Mended.", time={"start": 1, "end": 2})
    rows.part("compaction")
    rows.message("msg_2", summary=True)
    rows.part("text", messageID="msg_2", text="Its summary", time={"start": 1, "end": 2})
    for _ in range(2):
        rows.message("msg_3", error={"name": "APIError", "data": {"message": "No credit"}})
    rows.message("msg_4", error={"name": "MessageAbortedError"})

    entries = agent_facts.recent(client.store, client.board.agent("ada")).entries

    def of(kind):
        return [entry for entry in entries if isinstance(entry, kind)]

    assert [entry.text for entry in of(Prompt | Words)] == ["Mend the 购物车", "Mended."]
    assert [(call.target, call.shell, call.edits) for call in of(Call)[:2]] == [
        ("pytest", True, False),
        ("cart.py", False, True),
    ]
    assert [(end.failed, end.refused, end.answer) for end in of(Result)] == [
        (True, False, ""),
        (False, True, ""),
        (False, True, ""),
        (False, False, "Plum, Pear"),
    ]
    assert (of(Result)[0].text, len(of(Compaction))) == ("1 failed", 1)
    assert [(end.interrupted, end.text[:9]) for end in of(Failure)] == [(False, "No credit"), (True, "Interrupt")]


def test_tokens_are_counted_once_as_rows_come_and_the_database_is_only_read(client, rows):
    rows.message()
    for requests in (1, 2):
        rows.part("step-finish", tokens=TOKENS)
        before = rows.file.read_bytes()
        usage_sync.settle(client.store, "ada")
        for file in (client.store.folder.path / "cache/transcripts").iterdir():
            file.unlink()
        tokens = agent_efforts.effort_of(client.store, client.board.agent("ada")).tokens
        assert tokens == sum([TokenCount(input=10, output=5, cache_read=100, cache_write=7)] * requests, TokenCount())
        assert rows.file.read_bytes() == before


def test_a_long_session_gives_its_end_and_its_first_prompt(client, rows):
    for number in range(30):
        rows.part("text", text=f"Prompt {number}")
    read = agent_facts.recent(client.store, client.board.agent("ada"), most_bytes=1000)
    assert (read.cut, read.first_prompt, read.entries[-1].text) == (True, "Prompt 0", "Prompt 29")
    assert len(read.entries) < 15


@pytest.mark.parametrize("data", ["", "[]", "{", '{"part": 3}', '{"info": {"time": 4}}', None, 5, b"\xff"])
def test_a_row_of_an_unknown_shape_is_skipped(client, rows, data):
    rows.add("message.part.updated", data)
    rows.part("text", text="Go on")
    assert [entry.text for entry in agent_facts.recent(client.store, client.board.agent("ada")).entries] == ["Go on"]


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "not written yet"), (b"", "no such table"), (b"x" * 999, "not a")]
)
def test_a_database_that_cannot_be_read_is_unknown(client, rows, content, cause):
    if content is not None:
        rows.file.write_bytes(content)
    usage_sync.follow_all(client.store)
    assert cause in agent_facts.recent(client.store, client.board.agent("ada")).unknown
    assert rows.file.exists() == (content is not None)
