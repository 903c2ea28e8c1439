"""What only a real terminal shows."""

from tests.support.projects import SAMPLES, needs_samples, write
from tests.support.servers import Server, flybridge
from tests.support.terminals import in_terminal, needs_tmux

pytestmark = needs_tmux


@needs_samples
def test_an_imported_plan_is_worked_to_its_end_while_the_dashboard_follows(project):
    flybridge(project, "import", SAMPLES / "boards" / "shrimp-diamonds" / "tasks.json")
    with in_terminal(project) as screen, Server(project) as agent:
        screen.see("0/6", "waits #")
        for done in range(1, 7):
            task_id = agent.execute_task()["task_id"]
            screen.see(f"▶ #{task_id} ")
            if done == 1:
                screen.press("m")
                screen.type("mind the diamonds")
                screen.see("○ queued")
                assert "mind the diamonds" in agent.log_milestone(task_id=task_id, message="begun").mail
                screen.see("✔ delivered")
            write(project, f"step_{done}.py", "x = 1\n")
            agent.complete_task(task_id=task_id)
            screen.see(f"{done}/6")


def test_the_board_stays_live_behind_the_composer(project):
    with Server(project) as agent, in_terminal(project) as screen:
        agent.start_task(name="First", goal="")
        screen.see("▶ #1 First")
        screen.press("m", "half a thought")
        screen.see("To agent")
        agent.log_milestone(task_id=1, message="step", progress=40)
        screen.see("40% @agent", "half a thought")


def test_a_file_opens_in_the_editor_at_its_line(project, tmp_path, monkeypatch):
    editor = write(tmp_path, "nano", '#!/bin/sh\necho "editing $1 $(basename "$2")"; read _\n')
    editor.chmod(0o700)
    monkeypatch.delenv("VISUAL", raising=False)
    monkeypatch.setenv("EDITOR", str(editor))
    with Server(project) as agent:
        agent.start_task(name="Edit", goal="")
        write(project, "$(touch x); b.py", "one\ntwo\n")
        with in_terminal(project) as screen:
            screen.see("2 + two")
            screen.press("5", "G", "o")
            screen.see("editing +2 $(touch x); b.py")
            screen.press("Enter")
            screen.see("1 Tasks", "2 + two")
    assert not (project / "x").exists()


def test_a_description_is_written_in_the_editor(project, tmp_path, monkeypatch):
    editor = write(tmp_path, "editor", '#!/bin/sh\necho "editing $(cat "$1")"; read line; echo "$line" >> "$1"\n')
    editor.chmod(0o700)
    monkeypatch.setenv("VISUAL", str(editor))
    with in_terminal(project) as screen:
        screen.press("A", "Audit", "C-j", "Routes", "C-g")
        screen.see("editing Routes")
        screen.type("and jobs")
        screen.see("New task", "and jobs")
        screen.press("Enter")
        screen.see("Added #1.")
    with Server(project) as agent:
        assert "Routes\\nand jobs" in agent.get_task_detail(task_id=1).text


def test_the_demo_fills_every_panel_answers_and_leaves_nothing(project, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(scratch := tmp_path / "scratch"))
    scratch.mkdir()
    with in_terminal(project, "demo") as screen:
        screen.see("these agents are scripted", "✔ #1", "lead", "predicted", "completed #1", "1 file +")
        screen.press("2", "g", "m")
        screen.see("To lead")
        screen.type("hello there")
        screen.see("acknowledged")
        screen.press("q")
        screen.see("ended with 0")
        assert not list(scratch.glob("flybridge*"))


def test_without_a_terminal_the_dashboard_says_what_to_run(project):
    assert "`flybridge status`" in flybridge(project, exit_code=1, input="").stderr
