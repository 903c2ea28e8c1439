"""Started agents in tmux windows, and the dashboard's key."""

import os
import time

from flybridge.board.queue import queue_items
from tests.support.projects import git, write
from tests.support.servers import eventually
from tests.support.terminals import in_terminal, needs_tmux

pytestmark = needs_tmux


def start(dashboard, *keys):
    dashboard.press("R")
    dashboard.see("Run Claude Code")
    dashboard.press(*keys, "Enter")


def test_the_graph_goes_on_after_the_dashboard_is_closed(stage):
    stage.client.add("First", {"name": "--resume $(touch pwned) #{pane_id};", "dependencies": ["First"]})
    stage.play(t1=["write('1.txt', 'done')\nwhile not (home / 'go').exists(): time.sleep(0.05)"])
    with in_terminal(stage.project) as dashboard:
        start(dashboard, "PageDown")
        dashboard.see("runs 3 at a time, merges", "claude-1")
        dashboard.press("q")
        dashboard.see("ended with 0")
        write(stage.home, "go", "")
        eventually(lambda: not stage.task(2).open, 90)
    assert stage.starts(2)[0]["words"] == []
    assert stage.starts(2)[0]["prompt"].startswith("Task #2: --resume $(touch pwned) #{pane_id};")
    assert not any("pwned" in files for _, _, files in os.walk(stage.project))  # rglob fails as the worktree goes


def test_a_window_in_which_the_person_has_spoken_stays_until_they_quit(stage):
    stage.client.add("Tidy")
    stage.play(t1=["said = 'Which shelf?'"])
    with in_terminal(stage.project) as dashboard:
        start(dashboard, "Down")
        eventually(lambda: [need.text for need in queue_items.needs(stage.client.board)] == ["Which shelf?"], 60)
        dashboard.tmux("send-keys", "-t", "claude-1", "write('1.txt', 'top'); said = 'More?'", "Enter")
        eventually(lambda: [need.text for need in queue_items.needs(stage.client.board)] == ["More?"])
        time.sleep(1)
        assert stage.task(1).status == "in_progress"
        dashboard.tmux("send-keys", "-t", "claude-1", "C-d")
        eventually(lambda: not stage.task(1).open)
    assert git(stage.project, "show", "main:1.txt") == "top"


def test_closing_the_window_frees_the_task(stage):
    stage.client.add("Tidy")
    stage.play(t1=["write('1.txt', 'half'); time.sleep(600)"])
    with in_terminal(stage.project) as dashboard:
        start(dashboard)
        stage.until_writing(1)
        dashboard.tmux("kill-window", "-t", "claude-1")
        eventually(lambda: stage.task(1).ready)
    assert (stage.agent(1).run.cause, queue_items.needs(stage.client.board)) == ("its window was closed", [])
