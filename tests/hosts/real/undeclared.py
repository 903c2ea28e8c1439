"""A root with a to-do list and three sub-agents change four files, and none of them calls Flybridge."""

import json

from tests.hosts.real import copilot, opencode, programs
from tests.hosts.real.model import Model, Use
from tests.support.projects import commit_all, write
from tests.support.servers import eventually, flybridge

PROMPT = "Add gift cards to the shop"
STEPS = ("Build the parts", "Note it in the changelog", "Run the tests")
CLOSING_WORDS = "Gift cards are in, and the **tests pass**."
JOBS = {  # by role: what it is asked, its file and that file's text
    "A": (
        "Card balance",
        "cards.py",
        'def redeem(balance: int, total: int) -> tuple[int, int]:\n    """What is left on the card, and to pay."""\n'
        "    used = min(balance, total)\n    return balance - used, total - used\n",
    ),
    "B": ("Checkout form", "checkout.html", '<label>Gift card <input name="card"></label>\n'),
    "C": (
        "Redeem tests",
        "test_cards.py",
        "import unittest\n\nfrom cards import redeem\n\n\nclass Redeem(unittest.TestCase):\n"
        "    def test_rest(self):\n        self.assertEqual(redeem(5, 8), (0, 3))\n",
    ),
}
ROOTS_FILE = "CHANGES.md"


class _Listing:
    """A host that is given its whole list each time. `plan` is the calls that mark so many steps as done."""

    def plan(self, done):
        statuses = ["completed"] * done + ["in_progress"] + ["pending"] * len(STEPS)
        return [self.whole_list(list(zip(STEPS, statuses, strict=False)))]


class Claude(programs.Claude):
    @property
    def environment(self):
        return super().environment | {"CLAUDE_CODE_ENABLE_TODO_TOOLS": "1"}

    def plan(self, done):
        def update(number, status):
            return Use("TaskUpdate", {"taskId": str(number), "status": status})

        creations = [Use("TaskCreate", {"subject": step, "description": step}) for step in STEPS]
        calls = [update(done, "completed")] if done else creations
        return calls + ([update(done + 1, "in_progress")] if done < len(STEPS) else [])

    def ask(self, role, job):
        task = {"description": job, "prompt": f"{job}\nROLE_{role}"}
        return Use("Agent", task | {"subagent_type": "general-purpose", "run_in_background": False})


class ClaudeWithTodoWrite(_Listing, Claude):
    @property
    def environment(self):
        return super().environment | {"CLAUDE_CODE_ENABLE_TASKS": "0"}

    def whole_list(self, items):
        return Use("TodoWrite", {"todos": [{"content": s, "activeForm": s, "status": status} for s, status in items]})


class Codex(_Listing, programs.Codex):
    model_setting = f"{programs.Codex.model_setting}\ntools.update_plan.enabled = true"

    def whole_list(self, items):
        return Use("update_plan", {"plan": [{"step": step, "status": status} for step, status in items]})

    def ask(self, role, job):
        return Use("spawn_agent", {"message": f"{job}\nROLE_{role}"}, "multi_agent_v1")


class Gemini(_Listing, programs.Gemini):
    ALLOWED = f"{programs.Gemini.ALLOWED},write_todos"

    def whole_list(self, items):
        return Use("write_todos", {"todos": [{"description": step, "status": status} for step, status in items]})

    def ask(self, role, job):
        return Use("invoke_agent", {"agent_name": "generalist", "prompt": f"{job}\nROLE_{role}"})


class OpenCode(_Listing, opencode.OpenCode):
    def whole_list(self, items):
        return Use(
            "todowrite", {"todos": [{"content": s, "status": status, "priority": "high"} for s, status in items]}
        )

    def ask(self, role, job):
        return Use("task", {"description": job, "prompt": f"{job}\nROLE_{role}", "subagent_type": "general"})


class Copilot(copilot.Copilot):
    def plan(self, done):
        rows = ", ".join(f"('{number}', '{step}')" for number, step in enumerate(STEPS))
        queries = [
            f"UPDATE todos SET status = 'done' WHERE id = '{done - 1}'"
            if done
            else f"INSERT INTO todos (id, title) VALUES {rows}",
            f"UPDATE todos SET status = 'in_progress' WHERE id = '{done}'",
        ]
        return [Use("sql", {"description": "Plan", "query": "; ".join(queries)})]


def play(host, meanwhile=lambda: None):
    """From `flybridge init` on. `meanwhile` runs while the root thinks about its last step."""

    def have_ended():
        agents = [json.loads(file.read_bytes()) for file in (host.project / ".flybridge/agents").glob("*.json")]
        return sum(agent["state"] == "ended" for agent in agents) == len(JOBS)

    def last_step():
        meanwhile()
        return host.plan(3)

    flybridge(host.project, "init", "--host", host.name)
    host.after_init()
    write(host.project, ".gitignore", "__pycache__/\n")
    commit_all(host.project)
    scripts = {role: [host.put(path, text), host.finish(role)] for role, (_, path, text) in JOBS.items()}
    scripts["B"].insert(0, host.shell("cat templates/base.html"))
    scripts["ROOT"] = [
        *host.plan(0),
        [host.ask(role, job) for role, (job, _, _) in JOBS.items()],
        lambda: eventually(have_ended, 120) and host.plan(1),  # Codex's spawn returns at once
        host.put(ROOTS_FILE, "# Changes\n\n- Gift cards can pay for all or a part of an order.\n"),
        host.plan(2),
        host.shell("python3 -m unittest"),
        last_step,
        CLOSING_WORDS,
    ]
    model = Model(scripts)
    with host.running(model, host.command(f"{PROMPT}\nROLE_ROOT")) as process:
        assert process.wait(300) == 0, host.output.read_text(encoding="utf-8")
    return model
