"""`flybridge run --ready`."""

import signal

from flybridge.actions.mail import attention
from flybridge.actions.running import shifts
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


def test_without_merge_it_waits_for_the_persons_merge_only_while_more_is_to_start(stage):
    stage.client.add("First", {"name": "Second", "dependencies": ["First"]})
    with stage.begin("run", "--ready") as run:
        eventually(lambda: stage.task(1).awaits_merge, 60)
        stage.until_resting(1)
        stage.cli("merge", 1)
        assert run.stdout.read().endswith("1 of 2 tasks done. To merge: #2.\n")
    assert run.returncode == 0


def test_a_second_run_picks_up_after_a_kill(stage):
    stage.client.add("First", {"name": "Second", "dependencies": ["First"]})
    stage.play(t1=[waiting(1)])
    with stage.begin("run", "--ready") as run:
        stage.until_writing(1)
        run.send_signal(signal.SIGKILL)
    shifts.notice_loss(stage.client.store)
    assert "was killed. Run it again" in attention.needs(stage.client.board)[0].text
    with stage.begin("run", "--ready", "--merge") as run:
        eventually(lambda: stage.agent(1).run.merge_into)
        write(stage.home, "go", "")
        assert run.stdout.read().endswith("2 of 2 tasks done.\n")
    assert (len(stage.starts(1)), attention.needs(stage.client.board)) == (1, [])


def test_a_second_run_takes_over_and_stop_all_ends_it(stage):
    stage.client.add("First", "Second")
    stage.play(t1=[waiting(1)])
    with stage.begin("run", "--ready", "--parallel", "1") as first:
        stage.until_writing(1)
        stage.cli("run", "--ready", "--parallel", "1", "--detach")
        assert first.stdout.read().endswith("Another run has taken over.\n")
    assert "No more tasks are started" in stage.cli("stop", "all")
    assert (started(stage), stage.client.board.shift("")) == ([1], None)


def test_a_stopped_agents_task_is_not_started_again(stage):
    stage.client.add("First", "Second")
    stage.play(t1=[waiting(1)])
    with stage.begin("run", "--ready", "--parallel", "1", "--merge") as run:
        stage.until_writing(1)
        stage.cli("stop", "claude-1")
        assert run.stdout.read().endswith("1 of 2 tasks done. Not finished: #1.\n")
    assert (run.returncode, started(stage)) == (1, [1, 2])


def test_crashes_are_tried_again_up_to_the_bound(stage):
    stage.configure("[run]\nretries = 1")
    stage.client.add("First", {"name": "Second", "dependencies": ["First"]})
    stage.play(t1=["os.kill(os.getpid(), 9)"] * 5)
    assert "Not finished: #1. 1 more cannot start yet." in stage.cli("run", "--ready", exit_code=1)
    assert started(stage) == [1, 1]


def test_a_host_that_cannot_work_is_not_tried_on_every_task(stage):
    stage.client.add("First", "Second")
    stage.play(t1=["!Not logged in"])
    told = stage.cli("run", "--ready", "--parallel", "1", exit_code=1)
    assert ("No more were started: Claude Code exited with 1: Not logged in" in told, started(stage)) == (True, [1])


def test_the_budget_for_agents_holds(stage):
    stage.configure("[budgets]\nagents = 2")  # the tests' client is one
    stage.client.add("First", "Second")
    told = stage.cli("run", "--ready", "--merge")
    assert (told.count("#2 waits. The agents budget allows 2"), told.endswith("2 of 2 tasks done.\n")) == (1, True)
    assert attention.needs(stage.client.board) == []


def test_a_parent_gets_an_agent_only_if_it_asks_for_more_than_its_subtasks(stage):
    plan = "- [ ] Heading\n  - [ ] One\n- [ ] Whole\n\n  Then document it.\n  - [ ] Two\n"
    stage.cli("import", write(stage.home, "plan.md", plan))
    assert stage.cli("run", "--ready", "--merge").endswith("4 of 4 tasks done.\n")
    assert (sorted(started(stage)), stage.task(1).summary) == ([2, 3, 4], "Done with its subtasks.")
    assert "#2 Whole\nThen document it." in stage.starts(4)[0]["prompt"]
    assert git(stage.project, "ls-files", "*.txt").split() == ["2.txt", "3.txt", "4.txt"]


def test_a_merge_that_is_refused_goes_to_the_person_with_the_cause(stage):
    stage.client.add("First")
    write(stage.project, "1.txt", "mine\n")
    assert "you have uncommitted changes to 1.txt" in stage.cli("run", "--ready", "--merge", exit_code=1)
    assert [need.kind for need in attention.needs(stage.client.board)] == ["merge"]
    assert "uncommitted changes" in attention.needs(stage.client.board)[0].text


def test_a_task_that_gains_a_dependency_waits_and_frees_its_place(stage):
    stage.client.add("First", "Second")
    stage.play(t1=[waiting(1)])
    with stage.begin("run", "--ready", "--parallel", "1", "--merge") as run:
        stage.until_writing(1)
        stage.cli("edit", 1, "--after", 2)
        write(stage.home, "go", "")
        assert run.stdout.read().endswith("2 of 2 tasks done.\n")
    assert len(stage.starts(1)) == 1


def test_an_agent_keeps_to_its_task_and_its_own_subtasks(stage):
    stage.client.add("First", {"name": "Second", "dependencies": ["First"]})
    other = "assert 'started for task #1' in board('start_task', name='Other', goal='')"
    split = "board('split_tasks', tasks=[{'name': 'Part', 'parent_task_id': 1}]); time.sleep(1)"
    finish = "board('execute_task', task_id=3); write('1.txt', 'done'); board('complete_task', task_id=3)"
    stage.play(t1=[f"{other}; {split}", finish])
    assert stage.cli("run", "--ready", "--merge").endswith("3 of 3 tasks done.\n")
    assert ("has open subtasks, #3" in stage.starts(1)[1]["prompt"], stage.task(3).owner) == (True, "claude-1")


def test_nothing_is_merged_or_started_after_the_person_has_switched_branch(stage):
    stage.client.add("First", "Second")
    stage.play(t1=[waiting(1)])
    with stage.begin("run", "--ready", "--parallel", "1", "--merge") as run:
        stage.until_writing(1)
        git(stage.project, "switch", "-c", "experiment")
        write(stage.home, "go", "")
        assert run.stdout.read().endswith(
            "To merge: #1. No more were started: the main checkout has left the branch main\n"
        )
    assert (run.returncode, started(stage)) == (1, [1])


def test_a_closed_terminal_is_told_in_the_queue(stage):
    stage.client.add("First")
    stage.play(t1=[waiting(1)])
    with stage.begin("run", "--ready") as run:
        stage.until_writing(1)
        run.send_signal(signal.SIGHUP)
    assert "its terminal was closed" in attention.needs(stage.client.board)[0].text
