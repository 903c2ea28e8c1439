"""`flybridge sessions --file`, on each host's transcript and on files that are none."""

import json

import pytest

from tests.sessions.transcripts.lines import FORMS
from tests.support.servers import flybridge


def write_session(host, path):
    written = FORMS[host](path, "claude-sonnet-4-5")
    written.prompt("Round cart totals to cents")
    written.run("go test ./... 2>&1 | tail -3", "--- FAIL: TestTotal (0.00s)\nFAIL\nFAIL\tshop/cart\t0.2s")
    written.say("One test fails.")
    written.prompt("continue")
    written.run("pytest -q -k total | tail -1", "3 passed, 9 deselected in 0.12s")
    written.say("Done.")
    return written


def sessions_in(file):
    return json.loads(flybridge(file.parent, "sessions", "--file", file.name, "--json").stdout)


@pytest.mark.parametrize("host", FORMS)
def test_the_content_tells_the_host_and_no_board_is_made(host, tmp_path):
    [session] = sessions_in(write_session(host, tmp_path / "saved" / "notes.txt").path)
    assert (session["host"], session["title"], session["partial"]) == (host, "Round cart totals to cents", False)
    assert [turn["subject"] for turn in session["turns"]] == ["Round cart totals to cents"] * 2
    assert [(run["program"], run["result"], run["narrowed"]) for run in session["tests"]] == [
        ("go test", "failed", False),
        ("pytest", "passed", True),
    ]
    assert session["tests"][1]["command"] == "pytest -q -k total | tail -1"
    assert session["tokens"] == {"input": 40, "output": 20, "cache_read": 400, "cache_write": 0}
    assert session["cost"] == pytest.approx(4 * 135e-6)
    assert [file.name for file in (tmp_path / "saved").iterdir()] == ["notes.txt"]


@pytest.mark.parametrize("host", FORMS)
def test_a_file_as_an_editor_saves_it_reads_as_the_clean_one(host, tmp_path):
    file = write_session(host, tmp_path / "session.jsonl").path
    clean = sessions_in(file)
    file.write_bytes(b"\xef\xbb\xbf" + file.read_bytes().rstrip().replace(b"\n", b"\r\n"))
    assert sessions_in(file) == clean


def test_a_session_includes_its_sub_agents(tmp_path):
    file = write_session("claude", tmp_path / "one.jsonl").path
    write_session("claude", tmp_path / "one/subagents/agent-a.jsonl")
    [session] = sessions_in(file)
    assert (len(session["turns"]), len(session["tests"]), session["tokens"]["output"]) == (2, 4, 40)


def test_the_text_has_turns_and_tests_and_no_secret_or_control_character(tmp_path):
    written = write_session("claude", tmp_path / "session.jsonl")
    written.prompt("Deploy the \x1b[31mshop with ghp_" + "aB3dE6gH9" * 4)
    printed = flybridge(tmp_path, "sessions", "--file", "session.jsonl").stdout
    assert "pytest (some tests) passed: 3 passed" in printed
    assert "[masked]" in printed
    assert "\x1b" not in printed


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "is empty"),
        (b'{"a": 1}\n', "no transcript"),
        (b"\x89PNG\0", "no transcript"),
    ],
)
def test_a_file_that_is_no_transcript_gets_an_error_that_says_so(content, cause, tmp_path):
    if content is not None:
        (tmp_path / "file.jsonl").write_bytes(content)
    done = flybridge(tmp_path, "sessions", "--file", "file.jsonl", exit_code=1)
    assert not done.stdout
    assert cause in done.stderr
    assert "file.jsonl" in done.stderr
