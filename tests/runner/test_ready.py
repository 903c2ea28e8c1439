"""`flybridge run --ready`."""

import signal

from flybridge.board import scheduler_lease
from flybridge.board.queue import queue_items
from flybridge.model.run import WHILE_PAUSED
from tests.support.projects import git, write
from tests.support.servers import eventually


def waiting(task_id):
    """A turn that lasts until the test lets it go."""
    return f"write('{task_id}.txt', 'done')\nwhile not (home / 'go').exists(): time.sleep(0.05)"


def started(stage):
    return [event.task_id for event in stage.client.events("task.started")]


def test_tasks_that_do_not_overlap_go_first_and_no_more_than_asked(stage):
    stage.client.add(*({"name": name, "areas": [name[:-1]]} for name in ("api1", "api2", "web1")))
    stage.play(t1=[waiting(1)], t3=[waiting(3)])
    with stage.begin("run", "--ready", "--parallel", "2", "--merge") as run:
        stage.until_writing(1)
        stage.until_writing(3)
        assert started(stage) == [1, 3]
        write(stage.home, "go", "")
        assert run.stdout.read().endswith("3 of 3 tasks done.\n")
    assert (run.returncode, git(stage.project, "ls-files", "*.txt").split()) == (0, ["1.txt", "2.txt", "3.txt"])


def test_a_second_run_picks_up_after_a_kill(stage):
    stage.client.add("First", {"name": "Second", "dependencies": ["First"]})
    stage.play(t1=[waiting(1)])
    with stage.begin("run", "--ready") as run:
        stage.until_writing(1)
        run.send_signal(signal.SIGKILL)
    scheduler_lease.notice_loss(stage.client.store)
    assert "was killed. Run it again" in queue_items.needs(stage.client.board)[0].text
    with stage.begin("run", "--ready", "--merge") as run:
        eventually(lambda: stage.agent(1).run.merge_into)
        write(stage.home, "go", "")
        assert run.stdout.read().endswith("2 of 2 tasks done.\n")
    assert (len(stage.starts(1)), queue_items.needs(stage.client.board)) == (1, [])


def test_a_second_run_takes_over_and_stop_all_ends_it(stage):
    stage.client.add("First", "Second")
    stage.play(t1=[waiting(1)])
    with stage.begin("run", "--ready", "--parallel", "1") as first:
        stage.until_writing(1)
        stage.cli("run", "--ready", "--parallel", "1", "--detach")
        assert first.stdout.read().endswith("Another run has taken over.\n")
    assert "No more tasks are started" in stage.cli("stop", "all")
    assert (started(stage), stage.client.board.shift("")) == ([1], None)


def test_the_budget_for_agents_holds(stage):
    stage.configure("[budgets]\nagents = 2")  # the tests' client is one
    stage.client.add("First", "Second")
    told = stage.cli("run", "--ready", "--merge")
    assert (told.count("#2 waits. The agents budget allows 2"), told.endswith("2 of 2 tasks done.\n")) == (1, True)
    assert queue_items.needs(stage.client.board) == []


def test_a_run_waits_out_a_pause_and_leaves_an_agent_s_own_task_to_the_person(stage):
    stage.client.add("First")
    stage.play(t1=["board('split_tasks', tasks=[{'name': 'An idea'}]); write('1.txt', 'done')"])
    assert WHILE_PAUSED in stage.cli("pause", "all")
    with stage.begin("run", "--ready", "--merge") as run:
        assert run.stdout.readline().endswith(f"{WHILE_PAUSED}\n")
        eventually(lambda: [need.text for need in queue_items.needs(stage.client.board)] == [WHILE_PAUSED])
        assert started(stage) == []
        stage.cli("resume", "all")
        assert run.stdout.read().endswith("1 of 2 tasks done. Added by agents, and left for your next run: #2.\n")
    [need] = queue_items.needs(stage.client.board)
    assert (run.returncode, started(stage), need.kind, need.task_id) == (0, [1], "run", 2)
    assert need.text.startswith("#2 waits for you, since claude-1 added it during the run: An idea.")

    write(stage.project, "2.txt", "mine\n")
    assert "you have uncommitted changes to 2.txt" in stage.cli("run", "--ready", "--merge", exit_code=1)
    [need] = queue_items.needs(stage.client.board)
    assert (need.kind, "uncommitted changes" in need.text) == ("merge", True)


def test_a_closed_terminal_is_told_in_the_queue(stage):
    stage.client.add("First")
    stage.play(t1=[waiting(1)])
    with stage.begin("run", "--ready") as run:
        stage.until_writing(1)
        run.send_signal(signal.SIGHUP)
    assert "its terminal was closed" in queue_items.needs(stage.client.board)[0].text
