"""The story, played fast through real servers, with a person who stays away or steps in."""

import ast
from contextlib import contextmanager

from flybridge.actions.agents import budgets, steering
from flybridge.actions.caller import Caller
from flybridge.actions.evidence import merging, review
from flybridge.actions.mail import attention, messages
from flybridge.actions.tasks import editing
from flybridge.model.complexity import assess
from flybridge.model.drafts import TaskDraft, TaskEdit
from flybridge.store.store import Store
from flybridge_tui.demo import running_demo
from tests.support.servers import eventually

CALLBACK, LINKING, SECRETS, RUNBOOK, NO_PASSWORDS = 3, 8, 9, 10, 11


class Audience:
    def __init__(self, store):
        self.store = store
        self.person = Caller.person(store)

    @property
    def board(self):
        return self.store.read()

    def text_of(self, path):
        file = self.store.folder.root / path
        return file.read_text(encoding="utf-8") if file.exists() else ""

    def events(self, *types, **filters):
        return self.board.history.events(types=types, **filters)

    def need(self, kind):
        return eventually(lambda: [need for need in attention.needs(self.board) if need.kind == kind], 60)[0]

    def hears(self, words):
        return eventually(lambda: [mail for mail in self.board.conversation("human") if words in mail.text], 60)[0]

    def reply_to(self, message):
        return eventually(lambda: self.board.replies(message.id), 60)[0]

    def awaits(self, task_id, status):
        eventually(lambda: self.board.task(task_id).status == status, 60)
        return self.board.task(task_id)


@contextmanager
def watching(pace):
    with running_demo(pace) as folder, Store(folder) as store:
        yield Audience(store)


def test_left_alone_it_shows_everything_and_waits_only_for_the_persons_two_decisions():
    with watching(pace=30) as demo:
        assert demo.board.count() == 12
        assert "#8 and #9" in demo.hears("Our part is done").text

        assert {event.type for event in demo.events()} >= {
            *("milestone.logged", "decision.logged", "issue.logged", "check.failed", "check.passed"),
            *("scope.exceeded", "files.collided", "task.rejected", "task.stale", "budget.exceeded"),
        }
        assert {need.kind for need in attention.needs(demo.board)} >= {"question", "review", "merge", "scope", "budget"}
        assert demo.board.agent("tests").parent == "api"
        assert any(mail.thread and mail.to == "#backend" for mail in demo.board.conversation())
        assert {assess(task).level for task in demo.board.tasks()} == {"low", "medium", "high", "very_high"}
        assert all(task.changes.lines for task in demo.board.tasks())
        for file in demo.store.folder.root.glob("shop/**/*.py"):
            ast.parse(file.read_bytes())
        assert "def log_in" not in demo.text_of("shop/auth/sessions.py")

        messages.send(demo.person, "web", "1 day")
        eventually(lambda: "REMEMBER_DAYS = 1 " in demo.text_of("shop/auth/cookies.py"))
        [alert] = [alert for alert in demo.board.alerts() if alert.kind == "budget"]
        budgets.raise_budget(demo.person, alert, 3)
        eventually(lambda: demo.board.find_agent("fuzzer"))

        review.reject(demo.person, LINKING, "Leave billing alone")
        demo.awaits(LINKING, "in_review")
        assert "Leave billing alone" in demo.text_of("shop/billing/plans.py")
        review.approve(demo.person, LINKING)
        merging.merge(demo.person, SECRETS)
        assert "SHOP_SECRET_KEY" in demo.text_of("shop/settings.py")
        demo.hears("That ends the script")

        eventually(lambda: demo.board.agent("ops").live)
        assert "still there?" in demo.reply_to(messages.send(demo.person, "ops", "still there?")).text
        added = editing.create(demo.person, TaskDraft(name="Add a logo"))
        assert demo.awaits(added.id, "completed").changes.files[0].path == f"notes/task-{added.id}.md"


def test_agents_heed_an_answer_a_message_a_redirect_a_pause_and_a_stop():
    with watching(pace=4) as demo:
        eventually(lambda: demo.text_of("shop/auth/refresh.py"), 60)
        steering.pause(demo.person, "api")
        assert demo.hears("Paused at").sender == "api"
        paused_at = demo.board.history.last_seq

        steering.stop(demo.person, "auth")
        assert demo.hears("Stopped at").sender == "auth"

        messages.send(demo.person, "web", "Until the browser closes", reply_to=demo.need("question").id)
        eventually(lambda: "REMEMBER_DAYS = 0 " in demo.text_of("shop/auth/cookies.py"))
        assert not demo.events("milestone.logged", "decision.logged", actor="api", after=paused_at)

        steering.resume(demo.person, "api")
        eventually(lambda: any("Resumed" in event.summary for event in demo.events(actor="api")))
        assert "keep it short" in demo.reply_to(messages.send(demo.person, "api", "keep it short")).text
        redirect = messages.send(demo.person, "api", 'use "1 h"\nnot 14 days', redirect=True)
        assert "Changing course" in demo.reply_to(redirect).text
        eventually(lambda: 'use "1 h" not 14 days' in demo.text_of("shop/auth/refresh.py"))
        ast.parse(demo.text_of("shop/auth/refresh.py"))

        assert demo.awaits(CALLBACK, "in_progress").owner != "auth"


def test_the_story_reaches_its_end_whatever_the_person_does():
    with watching(pace=30) as demo:
        steering.stop(demo.person, "auth")
        demo.awaits(1, "completed")
        steering.stop(demo.person, "review")
        editing.update(demo.person, RUNBOOK, TaskEdit(status="cancelled"))
        editing.update(demo.person, NO_PASSWORDS, TaskEdit(owner="web"))
        attention.dismiss(demo.person, demo.need("question"))
        demo.awaits(SECRETS, "completed")
        merging.discard(demo.person, SECRETS)
        editing.update(demo.person, SECRETS, TaskEdit(status="pending"))
        demo.awaits(SECRETS, "completed")
        merging.merge(demo.person, SECRETS)
        assert "SHOP_SECRET_KEY" in demo.text_of("shop/settings.py")

        assert demo.awaits(NO_PASSWORDS, "completed").owner == "web"
        assert "#8" in demo.hears("Our part is done").text
