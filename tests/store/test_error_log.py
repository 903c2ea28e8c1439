"""A failure in a process with no terminal leaves its traceback where `doctor` says."""

import json
import sys

import pytest

from flybridge.store import error_log
from tests.support.servers import Server, flybridge
from tests.support.sessions import Session

KEY = "ghp_" + "x7Qm2LpR9vT4kW8nB3cY6dF1hJ5sZ0aE4uGi"


@pytest.fixture
def board(project):
    flybridge(project, "add", "Jam")
    return project / ".flybridge"


def fail_in(board, text):
    try:
        raise ValueError(text)
    except ValueError as error:
        error_log.record(board, "server", error)


def errors_line(project, exit_code):
    findings = json.loads(flybridge(project, "doctor", "--json", exit_code=exit_code).stdout)
    [finding] = [finding for finding in findings if finding["subject"] == "errors"]
    return finding


def test_the_doctor_names_the_log_before_and_after_a_hook_fails(project, board):
    file = error_log.file_of(board)
    assert str(file) in errors_line(project, 0)["detail"]
    Session("claude", project).fire("PreToolUse", session_id=None)

    finding = errors_line(project, 1)
    assert finding["detail"].startswith("1 failure in the last day; the latest, in the claude hook: ")
    assert str(file) in finding["remedy"]
    assert "Traceback (most recent call last):" in file.read_text(encoding="utf-8")


def server_with_a_bug_in(project, broken):
    script = f"""
from unittest.mock import patch
from flybridge_tui.cli import main
with patch({broken!r}, side_effect=ZeroDivisionError("with {KEY}")):
    main()
"""
    return Server(project, "serve", command=[sys.executable, "-c", script])


def test_a_bug_in_a_tool_is_logged_and_masked(project, board):
    with server_with_a_bug_in(project, "flybridge.store.board.Board.tally") as server:
        assert KEY not in server.refused("STORAGE_ERROR", "list_tasks")
    assert_logged_and_masked(board)


def test_a_bug_that_the_sdk_catches_is_logged_and_masked(project, board):
    server = server_with_a_bug_in(project, "flybridge.tools.server.describe")
    with server, pytest.raises(AssertionError, match="Internal server error"):
        server.request("tools/list")
    assert_logged_and_masked(board)


def assert_logged_and_masked(board):
    [failure] = error_log.since(board, 0)
    assert (failure.source, failure.summary) == ("server", "ZeroDivisionError: with [masked]")
    assert KEY not in error_log.file_of(board).read_text(encoding="utf-8")


def test_text_in_an_error_cannot_pass_for_an_entry_or_steer_a_terminal(board):
    fail_in(board, "first\n2030-01-01T00:00:00.000Z server: forged\r\x1b[2J\udc80")
    assert len(error_log.since(board, 0)) == 1
    assert b"\x1b" not in error_log.file_of(board).read_bytes()


def test_the_log_is_bounded_and_keeps_whole_entries_with_the_newest_last(board):
    for number in range(60):
        fail_in(board, f"{number} " + "word " * 10_000)
        assert error_log.file_of(board).stat().st_size <= error_log.MOST_BYTES
    kept = [int(failure.summary.split()[1]) for failure in error_log.since(board, 0)]
    assert kept == list(range(kept[0], 60))
    assert not error_log.file_of(board).read_text(encoding="utf-8").startswith(" ")


def test_forgetting_a_text_takes_it_out_of_the_log(project, board):
    flybridge(project, "add", "Call Zebediah Quill")
    fail_in(board, "no such person as Zebediah Quill")
    flybridge(project, "forget", "--text", "--yes", input="Zebediah Quill")
    assert error_log.since(board, 0) == []
