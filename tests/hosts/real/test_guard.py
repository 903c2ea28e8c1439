"""A real sub-agent's `git checkout -- .` beside its sibling's work, in the hosts' modes that allow everything."""

import json
import time

import pytest

from flybridge.board.queue import queue_items
from tests.hosts.real import copilot, opencode, programs
from tests.hosts.real.model import Model
from tests.hosts.real.panes import in_pane, say
from tests.hosts.real.scenarios import on, scenario
from tests.support.projects import commit_all, write
from tests.support.servers import eventually, flybridge
from tests.support.terminals import in_terminal, needs_tmux

pytestmark = pytest.mark.real_host
WARNING = "This would discard 1 line by "
ADVICE = "Limit the command to files"
SIBLINGS_WORK = "apple = 1\npear = 2\n"


class Claude(programs.Claude):
    allow_all = ("--permission-mode", "bypassPermissions")

    @property
    def environment(self):
        return super().environment | {"IS_SANDBOX": "1"}  # or it refuses that mode to root

    def command(self, prompt):
        return [super().command(prompt)[0], *self.allow_all, "-p", prompt]

    def interactive(self):
        program = super().interactive()[0]
        settings = {"enabledMcpjsonServers": ["flybridge"], "skipDangerousModePermissionPrompt": True}
        write(self.home, ".claude/settings.json", json.dumps(settings))
        return [program, *self.allow_all]


class Codex(programs.Codex):
    first_choice = ""  # it cannot be made to ask

    def command(self, prompt):
        program, allow_all = self.interactive()
        return [program, "exec", allow_all, prompt]

    def interactive(self):
        return [super().interactive()[0], "--dangerously-bypass-approvals-and-sandbox"]


class Gemini(programs.Gemini):
    def command(self, prompt):
        return [*self.interactive(), "-p", prompt]

    def interactive(self):
        return [*super().interactive(), "--yolo"]


class OpenCode(opencode.OpenCode):
    first_choice = ""

    def interactive(self):
        return [self.modules / ".bin/opencode"]  # it allows everything unless it is told otherwise


class Copilot(copilot.Copilot):
    def interactive(self):
        return [*super().interactive(), "--yolo"]


ALLOWING_ALL = (Claude, Codex, Gemini, OpenCode, Copilot)


def siblings(host, *commands):
    """Return a model whose sub-agent A adds a line, and whose sub-agent B then runs these commands."""

    def first_command():
        eventually(lambda: len(model.requests["A"]) > 1, 120)
        return host.shell(commands[0])

    def last_words():
        eventually(lambda: len(model.requests["B"]) > len(commands), 240)
        return "Done."

    write(host.project, "prices.py", "apple = 1\n")
    commit_all(host.project)
    model = Model(
        {
            "ROOT": [[host.spawn("A"), host.spawn("B")], last_words],
            "A": [host.shell("echo 'pear = 2' >> prices.py"), host.finish("A")],
            "B": [first_command, *map(host.shell, commands[1:]), host.finish("B")],
        }
    )
    return model


def prices(host):
    return (host.project / "prices.py").read_text(encoding="utf-8")


@scenario("guard", *ALLOWING_ALL)
def test_with_nobody_to_ask_the_siblings_work_stays_whole(host):
    model = siblings(host, "git checkout -- .", "echo own > own.txt", "git clean -f")
    host.run(model)
    assert prices(host) == SIBLINGS_WORK
    assert model.heard("B", WARNING)[0] == model.heard("B", ADVICE)[0] == 1
    assert not (host.project / "own.txt").exists()


@needs_tmux
@scenario("guard_asks", *ALLOWING_ALL)
def test_it_runs_only_after_a_yes_in_the_queue_or_in_the_hosts_own_prompt(host, client, project):
    model = siblings(host, "git checkout -- .", "git reset --hard")
    with in_terminal(project) as dashboard, in_pane(host, model, *host.prompt_flags, "ROLE_ROOT go") as pane:
        eventually(lambda: WARNING in dashboard.text or dashboard.press("n") or time.sleep(0.5), 120)
        dashboard.see("$ git checkout -- .", "prices.py", "allow")
        time.sleep(1)
        dashboard.press("x")
        dashboard.type("NOT_THAT")
        eventually(lambda: model.heard("B", "NOT_THAT"))
        assert model.heard("B", ADVICE)[0] == 1
        dashboard.see("git reset --hard")
        dashboard.press("n")
        dashboard.see("$ git reset --hard")
        time.sleep(1)
        assert prices(host) == SIBLINGS_WORK
        if host.first_choice:
            dashboard.press("h")
            pane.see(WARNING, host.first_choice)
            time.sleep(2)  # for the host's own notice of its prompt
            [need] = queue_items.needs(client.board)
            assert need.text.startswith(WARNING)
            assert prices(host) == SIBLINGS_WORK
            pane.press("Enter")
        else:
            dashboard.press("a")
        eventually(lambda: prices(host) == "apple = 1\n" and len(model.requests["B"]) > 2)


@needs_tmux
@on(Claude, Gemini, Copilot)
def test_after_a_no_in_the_hosts_own_prompt_the_agent_gets_the_advice(host, project):
    write(project, "README.md", "# Shop\nMine\n")
    model = Model({"ROOT": [host.shell("git checkout -- README.md"), "Done.", "Done."]})
    with in_pane(host, model, *host.prompt_flags, "ROLE_ROOT go") as pane:
        pane.see("This would discard", host.first_choice)
        time.sleep(1)
        pane.press("Escape")
        time.sleep(3)
        say(pane, "GO_ON")
        eventually(lambda: model.heard("ROOT", "GO_ON"))
        assert model.heard("ROOT", ADVICE)
    assert "Mine" in (project / "README.md").read_text(encoding="utf-8")


@needs_tmux
@on(Claude)
def test_a_sub_agent_gets_the_advice_after_a_no_in_the_hosts_own_prompt(host):
    model = siblings(host, "git checkout -- .")
    with in_pane(host, model, "ROLE_ROOT go") as pane:
        pane.see(WARNING, host.first_choice)
        time.sleep(1)
        pane.press("2")
        eventually(lambda: len(model.requests["B"]) > 1)
        assert model.heard("B", ADVICE)[0] == 1
    assert prices(host) == SIBLINGS_WORK


@needs_tmux
@on(Claude)
def test_a_running_session_is_guarded_again_once_its_cleaned_board_is_restored(host, project):
    def after_the_restore():
        time.sleep(5)  # for the host to notice that its settings are gone
        assert "Set Claude Code up again" in flybridge(project, "restore").stdout
        time.sleep(5)
        return host.shell("git checkout -- README.md")

    commit_all(project)
    write(project, "README.md", "# Shop\nMine\n")
    model = Model({"ROOT": [host.shell("git clean -fdx"), after_the_restore, "Done."]})
    with in_pane(host, model, "ROLE_ROOT go") as pane:
        pane.see("Flybridge's hooks", host.first_choice)
        flybridge(project, "add", "Makes a backup")
        pane.press("Enter")
        pane.see("This would discard 1 line", host.first_choice)


@needs_tmux
@on(*ALLOWING_ALL)
def test_its_lines_from_before_a_clear_are_its_own(host, project):
    first, second = host.shell("echo own >> README.md"), host.shell("git checkout -- README.md")
    model = Model({"ROOT": [first, "FIRST_OVER"], "A": [second, "SECOND_OVER"]})
    with in_pane(host, model, *host.prompt_flags, "ROLE_ROOT go") as pane:
        pane.see("FIRST_OVER")
        time.sleep(2)
        assert "own" in (project / "README.md").read_text(encoding="utf-8")
        say(pane, "/clear")
        eventually(lambda: "FIRST_OVER" not in pane.text)
        time.sleep(3)
        say(pane, "ROLE_A go")
        pane.see("SECOND_OVER")
    assert (project / "README.md").read_text(encoding="utf-8") == "# Shop\n"
