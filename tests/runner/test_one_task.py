"""`flybridge run ID`: real supervisors, hooks and git, with a scripted host."""

import os
import signal
from pathlib import Path

import psutil
import pytest

from flybridge.board.agents import agent_controls, presence
from flybridge.board.queue import queue_items
from flybridge.model.run import WHILE_PAUSED
from flybridge.runner.agent_prompts import as_data
from flybridge.runner.records import stops
from flybridge.store.live import processes
from tests.support.projects import commit_all, git, write
from tests.support.prompt_servers import held, open_desk
from tests.support.servers import eventually

CHECK = '[checks.sound]\nrun = "! grep -H BROKEN *.txt"\nrequired = true\n'
STRAY = "subprocess.run('setsid sleep 600 >/dev/null 2>&1 & echo $! > ~/stray', shell=True)"
HANG = "write('1.txt', 'half'); time.sleep(600)"


def needs(stage):
    return [(need.kind, need.text) for need in queue_items.needs(stage.client.board)]


def is_gone(pid):
    return not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_a_bug_in_a_supervisor_leaves_its_traceback(stage, monkeypatch):
    bug = """
import sys
if "flybridge.runner.supervisor" in sys.orig_argv:
    from flybridge.runner.task_runner import TaskRunner
    TaskRunner.run = lambda self: 1 / 0
"""
    monkeypatch.setenv("PYTHONPATH", str(write(stage.home, "bug/sitecustomize.py", bug).parent))
    stage.client.add("Tidy")
    assert "Run `flybridge doctor`" in stage.cli("run", 1, exit_code=1)
    assert "in the supervisor: ZeroDivisionError" in stage.cli("doctor", exit_code=1)
    assert "in main" in (stage.project / ".flybridge/cache/errors.log").read_text(encoding="utf-8")


def test_a_task_is_finished_for_an_agent_that_calls_no_tool(stage):
    stage.configure(CHECK)
    stage.client.add({"name": "Tidy", "description": "The shelves", "verification_criteria": "No dust"})
    stage.play(t1=[f"{STRAY}; write('1.txt', 'done')"])
    assert "`flybridge merge 1` brings its worktree in" in stage.cli("run", 1)

    task, [start] = stage.task(1), stage.starts(1)
    assert (task.owner, task.summary, task.awaits_merge) == ("claude-1", "Did 1", True)
    assert ([file.path for file in task.changes.files], task.check_results[0].passed) == (["1.txt"], True)
    assert (start["words"], start["cwd"]) == (["-p"], task.worktree)
    assert all(text in start["prompt"] for text in ("Task #1: Tidy", "The shelves", "No dust", "checks sound"))
    assert [agent.name for agent in stage.client.board.agents() if agent.hooks] == ["claude-1"]
    assert [kind for kind, _ in needs(stage)] == ["merge"]

    supervisor = stage.agent(1).run.supervisor
    stage.cli("merge", 1)
    eventually(lambda: not processes.is_alive(supervisor))
    assert (stage.agent(1).state, needs(stage)) == ("ended", [])
    assert is_gone(int((stage.home / "stray").read_bytes()))


def test_failed_checks_resume_the_session_or_a_new_one_until_the_bound(stage):
    stage.configure(f"{CHECK}[run]\nretries = 1\n")
    stage.client.add("Tidy")
    stage.play(t1=["write('1.txt', 'BROKEN')", "!No conversation found", "write('1.txt', 'BROKEN')"])
    assert "given up after 2 attempts: check sound failed" in stage.cli("run", 1, exit_code=1)

    first, second, anew = stage.starts(1)
    assert second["words"] == ["--resume", first["session"], "-p"]
    assert "1.txt:BROKEN" in second["prompt"]
    assert (anew["words"], "Task #1: Tidy" in anew["prompt"], second["prompt"] in anew["prompt"]) == (
        ["-p"],
        True,
        True,
    )
    assert (stage.task(1).status, [kind for kind, _ in needs(stage)]) == ("failed", ["run"])

    stage.cli("run", 1, "--merge")
    assert stage.starts(1)[3]["session"] == anew["session"]
    assert (git(stage.project, "show", "main:1.txt"), needs(stage)) == ("done", [])


def test_a_rejection_and_then_a_conflict_resume_the_session(stage):
    stage.configure('review = "human"')
    stage.client.add("Tidy")
    stage.play(t1=[f"write('1.txt', '{text}'); said = '{text}'" for text in ("plum", "quince", "both")])
    assert "waits for your review: plum" in stage.cli("run", 1)
    stage.cli("reject", 1, "ADD_SUGAR")
    stage.until_resting(1, starts=2)
    write(stage.project, "1.txt", "mine\n")
    commit_all(stage.project)
    stage.cli("approve", 1)
    assert "went back to claude-1" in stage.cli("merge", 1, exit_code=1)
    stage.until_resting(1, starts=3)
    stage.cli("approve", 1)
    stage.cli("merge", 1)

    starts = stage.starts(1)
    assert len({start["session"] for start in starts}) == 1
    assert (starts[1]["prompt"].count("ADD_SUGAR"), "conflicts with main in 1.txt" in starts[2]["prompt"]) == (1, True)
    assert "ADD_SUGAR" not in (stage.home / "heard-1.txt").read_text(encoding="utf-8")
    assert (git(stage.project, "show", "main:1.txt"), stage.task(1).summary) == ("both", "plum\n\nquince\n\nboth")


def test_an_agent_that_changed_nothing_goes_to_the_person_and_a_message_resumes_it(stage):
    stage.client.add("Tidy")
    stage.play(t1=["said = 'Which shelf?'"])
    stage.cli("run", 1, "--merge", "--detach")
    stage.until_resting(1)
    assert needs(stage) == [("review", "Tidy: claude-1 ended with no file changed. It said: Which shelf?")]

    assert "it is woken" in stage.cli("send", "claude-1", "THE_TOP_ONE")
    stage.until_resting(1, starts=2)
    assert "THE_TOP_ONE" in (stage.home / "heard-1.txt").read_text(encoding="utf-8")
    assert (stage.task(1).status, len(stage.task(1).changes.files)) == ("in_review", 1)


def test_a_prompt_waits_for_a_dashboard_and_outlasts_one(stage):
    stage.client.add("Tidy")
    stage.play(t1=["ask('touch allowed')"])
    stage.cli("run", 1, "--detach")
    eventually(lambda: needs(stage) == [("permission", "Bash: touch allowed")])
    with open_desk(stage.client.store) as desk:
        held(desk)
    with open_desk(stage.client.store) as desk:
        desk.allow(*held(desk))
    stage.until_resting(1)
    assert ([file.path for file in stage.task(1).changes.files], stage.task(1).status) == (["allowed"], "completed")


def test_stop_ends_every_process_and_another_run_resumes(stage):
    stage.client.add("Tidy")
    stage.play(t1=[f"{STRAY}; signal = __import__('signal'); signal.signal(15, signal.SIG_IGN); {HANG}"])
    with stage.begin("run", "1") as following:
        stage.until_writing(1)
        following.send_signal(signal.SIGINT)
        assert "Started agents go on" in following.stdout.read()
    pids = [stage.starts(1)[0]["pid"], int((stage.home / "stray").read_bytes()), stage.agent(1).run.supervisor.pid]
    assert not any(map(is_gone, pids))

    assert "Its processes ended" in stage.cli("stop", "claude-1")
    assert all(map(is_gone, pids))
    assert (stage.task(1).ready, needs(stage)) == (True, [])
    assert "claude-1 goes on with #1" in stage.cli("run", 1)
    assert stage.starts(1)[1]["session"] == stage.starts(1)[0]["session"]


def test_stopping_several_ends_a_started_one_although_another_is_refused(stage):
    stage.client.add("Tidy")
    stage.play(t1=[HANG])
    stage.cli("run", 1, "--detach")
    stage.until_writing(1)
    reached = stops.stop_each(stage.client.person, ["nobody", "claude-1"])
    assert ([agent.name for agent in reached.agents], list(reached.refused)) == (["claude-1"], ["nobody"])
    assert (is_gone(stage.starts(1)[0]["pid"]), stage.task(1).ready) == (True, True)


def test_stop_ends_a_check_with_no_false_alarm(stage):
    stage.configure('[checks.slow]\nrun = "echo $$ > ~/check; sleep 600"\nrequired = true')
    stage.client.add("Tidy")
    stage.cli("run", 1, "--detach")
    eventually(lambda: (stage.home / "check").exists() and (stage.home / "check").read_bytes())
    stage.cli("stop", "all")
    assert (is_gone(int((stage.home / "check").read_bytes())), needs(stage)) == (True, [])


def test_a_killed_supervisor_is_noticed(stage):
    stage.client.add("Tidy")
    stage.play(t1=[HANG])
    stage.cli("run", 1, "--detach")
    stage.until_writing(1)
    os.killpg(stage.agent(1).run.supervisor.pid, signal.SIGKILL)
    eventually(lambda: presence.refresh(stage.client.store) or needs(stage))
    assert needs(stage) == [("stale", "claude-1 ended with task #1 half done.")]
    stage.cli("run", "--ready", "--merge")
    assert (git(stage.project, "show", "main:1.txt"), needs(stage)) == ("done", [])


@pytest.mark.parametrize(
    ("turn", "cause"),
    [
        ("!Invalid API key", "Claude Code exited with 1: Invalid API key"),
        ("write('1.txt', 'half'); os.kill(os.getpid(), 11)", "Claude Code was killed by SIGSEGV"),
    ],
)
def test_a_host_that_fails_gives_the_cause_and_frees_the_task(stage, turn, cause):
    stage.client.add("Tidy")
    stage.play(t1=[turn])
    assert f"#1 is not done: {cause}\n" in stage.cli("run", 1, exit_code=1)
    assert (stage.task(1).ready, stage.task(1).owner, needs(stage)) == (True, "", [("run", f"#1: {cause}")])


def test_the_run_settings_need_trust_and_the_set_up_runs_once(stage, monkeypatch):
    monkeypatch.setenv("CLAUDECODE", "1")
    monkeypatch.setenv("OWN_KEY", "plum")
    settings = '[run]\nhost = "claude"\nargs = ["--model", "a b"]\nsetup = "echo $FLYBRIDGE_PROJECT $PWD >> ~/set-up"'
    write(stage.project, "flybridge.toml", settings)
    stage.client.add("Tidy")
    stage.play(t1=["!Down"])
    assert "Not approved in flybridge.toml: run.host, run.args and run.setup" in stage.cli("run", 1, exit_code=1)
    assert "run.args: --model 'a b'" in stage.cli("trust", "--yes")
    stage.cli("run", 1, exit_code=1)
    stage.cli("run", 1)

    start = stage.starts(1)[1]
    assert (start["words"], start["env"]["OWN_KEY"], "CLAUDECODE" in start["env"]) == (
        ["--model", "a b", "-p"],
        "plum",
        0,
    )
    assert (stage.home / "set-up").read_text(encoding="utf-8") == f"{stage.project} {start['cwd']}\n"
    assert not list(Path(stage.home, "flybridge").iterdir())


def test_a_failed_set_up_starts_no_host(stage):
    stage.configure('[run]\nsetup = "echo no lock file; exit 3"')
    stage.client.add("Tidy")
    assert "run.setup failed with exit 3. Its output ends: no lock file" in stage.cli("run", 1, exit_code=1)
    assert (stage.starts(1), stage.task(1).ready) == ([], True)


def test_what_cannot_start_is_refused_with_the_cause_and_claims_nothing(stage):
    stage.client.add("First", {"name": "Second", "dependencies": ["First"]}, "Third")
    stage.client.execute_task(task_id=3, agent="bob")
    write(stage.home, "bin/gemini", "#!/bin/sh\n").chmod(0o755)
    write(stage.home, "bin/codex", "#!/bin/sh\n").chmod(0o755)
    for words, cause in {
        "2": "#2 waits for #1",
        "3": "#3 is bob's",
        "9": "There is no task 9",
        "1 --host cursor": "The hosts are claude, codex, copilot, gemini and opencode",
        "1 --host gemini": "Run this inside tmux",
        "1 --host codex": "Run `flybridge init --host codex`",
    }.items():
        assert cause in stage.cli("run", *words.split(), exit_code=1)
    stage.cli("init", "--host", "codex")
    assert "Choose one with --host" in stage.cli("run", 1, exit_code=1)
    assert "Codex was not started. This folder is not trusted" in stage.cli("run", 1, "--host", "codex", exit_code=1)
    write(stage.project, "flybridge.toml", CHECK)
    assert "Check sound is not approved" in stage.cli("run", 1, "--host", "claude", exit_code=1)
    (stage.home / "bin/claude").unlink()
    assert "no `claude` on the PATH" in stage.cli("run", 1, "--host", "claude", exit_code=1)
    assert (stage.task(1).ready, stage.agent(1)) == (True, None)


def test_a_run_that_begins_during_a_pause_of_all_says_why_it_waits(stage):
    stage.client.add("Tidy")
    agent_controls.pause(stage.client.person, "all")
    with stage.begin("run", "1") as run:
        assert (run.stdout.readline(), stage.agent(1)) == (f"{WHILE_PAUSED}\n", None)
        assert "Tasks can be started and merged again." in stage.cli("resume", "all")
        assert "#1 completed" in run.stdout.read()


def test_a_mention_of_a_file_stays_text():
    assert (
        as_data('@/etc/x (@"a b") 。@~/k me@x.org @@ -1 @\x1b/y') == r'\@/etc/x (\@"a b") 。\@~/k me@x.org @@ -1 \@/y'
    )


def test_a_merge_keeps_and_names_ignored_source_but_not_what_the_set_up_made(stage):
    write(stage.project, ".git/info/exclude", "*.ignored\n")
    stage.configure('[checks.made]\nrun = "test -e tool.ignored"\nrequired = true\n[run]\nsetup = "touch tool.ignored"')
    stage.client.add("Tidy")
    stage.play(t1=["write('1.txt', 'done'); write('notes.ignored', 'precious')"])
    kept = stage.project / ".flybridge/worktrees/task_1.kept"
    account = f"Not on the branch, but kept in {kept}: notes.ignored, which git ignores."
    assert account in stage.cli("run", 1, "--merge")
    eventually(lambda: not kept.with_name("task_1").exists())
    assert [file.name for file in kept.iterdir()] == ["notes.ignored"]
    assert needs(stage) == [("message", f"#1 was merged. {account}")]


def test_work_after_a_denial_goes_to_the_person(stage):
    stage.client.add("Tidy")
    stage.play(t1=["ask('touch main'); write('1.txt', 'half')"])
    with open_desk(stage.client.store) as desk:
        stage.cli("run", 1, "--merge", "--detach")
        desk.deny(*held(desk))
        stage.until_resting(1)
    assert "You denied 1 prompt" in needs(stage)[0][1]


def test_edits_after_complete_task_are_checked_and_in_the_diff(stage):
    stage.client.add("Tidy")
    stage.play(t1=["write('1.txt', 'done'); board('complete_task', task_id=1); write('late.txt', 'more')"])
    stage.cli("run", 1, "--merge")
    assert [file.path for file in stage.task(1).changes.files] == ["1.txt", "late.txt"]
    assert (git(stage.project, "show", "main:late.txt"), len(stage.starts(1))) == ("more", 1)
    assert stage.client.board.count(observed_too=True) == 1


def test_stop_ends_what_has_outlived_its_run(stage):
    stage.client.add("Tidy")
    stage.play(t1=[f"{STRAY}; write('1.txt', '')"])
    assert "in the main checkout" in stage.cli("run", 1, "--no-worktree")
    assert ((stage.project / "1.txt").exists(), stage.task(1).open) == (True, False)
    assert "Its processes ended" in stage.cli("stop", "claude-1")
    assert is_gone(int((stage.home / "stray").read_bytes()))
