"""Each host's lines become the same entries, and no line raises."""

import json
import random

import pytest

from flybridge.hosts import transcript_files
from flybridge.hosts.transcript_entries import Call, Compaction, Failure, Prompt, Result, Usage, Words
from flybridge.hosts.transcript_reader import reader_for
from flybridge.model.effort import TokenCount
from tests.sessions.transcripts.lines import FORMS


@pytest.fixture(params=FORMS)
def host(request):
    return request.param


@pytest.fixture
def session(host, tmp_path):
    written = FORMS[host](tmp_path / "session.jsonl", "some-model")
    written.prompt("Mend the 购物车")
    written.run("pytest -q", "1 failed", failed=True)
    written.run("ls", "cart.py")
    written.compact()
    written.say("It is **mended**.")
    written.fail("429 Too Many Requests")
    written.interrupt()
    return written.path


def read(host, path, memory=None, offset=0):
    reader, entries, end = reader_for(host)({} if memory is None else memory), [], offset
    with transcript_files.open_file(path) as file:
        for line, after in transcript_files.lines(file, offset):
            entries, end = entries + reader.read(line), after
    return entries, end


def test_every_kind_of_entry_is_read_once(host, session):
    entries, _ = read(host, session)

    def of(kind):
        return [entry for entry in entries if isinstance(entry, kind)]

    assert [entry.text for entry in of(Prompt | Words)] == ["Mend the 购物车", "It is **mended**."]
    assert [(call.target, call.shell) for call in of(Call)] == [("pytest -q", True), ("ls", True)]
    assert [(end.call_id, end.failed) for end in of(Result)] == [(of(Call)[0].id, True), (of(Call)[1].id, False)]
    assert sum((usage.tokens for usage in of(Usage)), TokenCount()) == TokenCount(input=30, output=15, cache_read=300)
    assert {(usage.model, usage.context) for usage in of(Usage) if usage.context} == {("some-model", 110)}
    assert len(of(Compaction)) == 1
    assert [failure[1:] for failure in of(Failure)] == [
        ("429 Too Many Requests", False),
        ("Interrupted by the person.", True),
    ]


def test_a_file_that_grows_by_any_pieces_reads_as_the_whole_does(host, session, tmp_path):
    content, growing, chance = session.read_bytes(), tmp_path / "growing.jsonl", random.Random(1)
    entries, memory, offset = [], {}, 0
    for size in [*sorted(chance.sample(range(len(content)), 60)), len(content)]:
        growing.write_bytes(content[:size])
        more, offset = read(host, growing, memory, offset)
        entries, memory = entries + more, json.loads(json.dumps(memory))
    assert entries == read(host, session)[0]


def test_any_value_in_any_place_gives_entries_of_the_right_types_or_none(host, session):
    def spoilt(value):
        yield from (None, True, -1, 1e308, 10**30, "", "x", [], [None], {}, {"type": []})
        places = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
        for place, inner in places:
            for other in spoilt(inner):
                copy = value.copy()
                copy[place] = other
                yield copy

    texts = ("text", "id", "call_id", "tool", "target", "model", "digest")
    lines = [other for line in session.read_bytes().splitlines() for other in spoilt(json.loads(line))]
    entries = [entry for line in lines for entry in reader_for(host)({}).read(json.dumps(line).encode())]
    assert entries
    assert all(isinstance(getattr(entry, name, ""), str) for entry in entries for name in texts)


def test_rubbish_between_lines_costs_only_itself(host, session):
    whole, _ = read(host, session)
    first, *rest = session.read_bytes().splitlines(keepends=True)
    rubbish = [b"\xff\xfe\0\n", b"[" * 100_000 + b"\n", b'{"type":"user","message\n', b"x" * 9_000_000 + b"\n"]
    session.write_bytes(b"".join([first, *rubbish, *rest]))
    assert read(host, session)[0] == whole


def test_half_a_character_does_not_lose_its_line(host, session):
    session.write_bytes(session.read_bytes().replace(b"Mend", b"\\ud83d"))
    assert [entry.text for entry in read(host, session)[0] if isinstance(entry, Prompt)] == ["\ufffd the 购物车"]


def test_a_codex_sub_agent_does_not_count_the_history_that_it_was_given(tmp_path):
    child = FORMS["codex"](tmp_path / "child.jsonl", "some-model")
    child.say("The parent's.")
    child.interrupt()
    child.say("Its own.")
    lines = [json.loads(line) | {"ordinal": n} for n, line in enumerate(child.path.read_bytes().splitlines())]
    lines[0]["payload"]["subagent_history_start_ordinal"] = 6
    child.path.write_text("".join(f"{json.dumps(line)}\n" for line in lines), encoding="utf-8")
    _opening, words, usage = read("codex", child.path)[0]
    assert (words.text, usage.tokens) == ("Its own.", TokenCount(input=10, output=5, cache_read=100))
