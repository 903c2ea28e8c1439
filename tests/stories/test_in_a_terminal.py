"""What only a real terminal shows."""

import time

from tests.support.projects import SAMPLES, needs_samples, write
from tests.support.servers import Server, eventually, flybridge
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


def test_the_demo_leads_from_a_prompt_to_an_undo_and_leaves_nothing(project, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(scratch := tmp_path / "scratch"))
    scratch.mkdir()
    with in_terminal(project, "demo", "--pace", "10") as screen:
        screen.see("Demo with scripted agents", "#1 ", "◐ #4", "needs permission", "stuck fix-billing")
        [shop] = scratch.glob("*/shop-api")
        screen.press("n")
        screen.see("a allow")
        time.sleep(1)  # a key that comes sooner is ignored
        screen.press("a")
        eventually(lambda: not (shop / "exports").exists())
        screen.see("a restore", "get-coupon-test wiped 4 lines")
        time.sleep(1)
        screen.press("a")
        eventually((shop / "docs/shipping.md").exists)
        screen.see("#4 waits for your verdict")
        screen.press("Escape")

        flybridge(shop, "send", "fix-billing", "It is not flaky")
        eventually(lambda: 'user["id"]' in (shop / "shop/billing.py").read_text(encoding="utf-8"))

        screen.press("1", "/")
        screen.type("Check items")
        screen.see("Diff · #10", "1 file +1 −1")
        screen.press("U")
        screen.see("Undo #10")
        screen.press("y")
        screen.see("Undid #10", "takes that back")
        assert "item.get" not in (shop / "shop/orders.py").read_text(encoding="utf-8")
        assert "PAGE_SIZE" in (shop / "shop/orders.py").read_text(encoding="utf-8")
        screen.press("q")
        screen.see("ended with 0")
        assert not list(scratch.glob("flybridge*"))


def test_without_a_terminal_the_dashboard_says_what_to_run(project):
    assert "`flybridge status`" in flybridge(project, exit_code=1, input="").stderr
