"""The story, played fast through the real hook and server, with a person who stays away or steps in."""

import ast
from contextlib import contextmanager

from flybridge.board import messages
from flybridge.board.agents import agent_controls
from flybridge.board.caller import Caller
from flybridge.board.queue import queue_items
from flybridge.board.tasks import task_edits
from flybridge.board.tasks.drafts import TaskDraft
from flybridge.evidence import refresh
from flybridge.model.evidence_words import words_for
from flybridge.model.task import Task
from flybridge.review import verdicts
from flybridge.store.store import Store
from flybridge.wipes import restores
from flybridge_tui.demo import judged, running_demo, shop
from tests.support.servers import eventually

REFRESH, CALLBACK, NO_PASSWORDS = 2, 3, 4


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

    def needs(self, *kinds):
        eventually(lambda: {need.kind for need in queue_items.needs(self.board)} >= {*kinds}, 90)

    def awaits(self, task_id, status):
        eventually(lambda: self.board.task(task_id).status == status, 60)
        return self.board.task(task_id)


@contextmanager
def watching(pace):
    with running_demo(pace) as folder, Store(folder) as store:
        yield Audience(store)


def test_left_alone_it_waits_for_the_person_and_then_takes_up_what_is_sent_back_or_added():
    with watching(pace=30) as demo:
        demo.needs("permission", "collision", "review", "stuck")
        types = {event.type for event in demo.board.history.events()}
        assert types >= {"milestone.logged", "decision.logged", "issue.logged", "check.failed", "check.passed"}
        own = {task.subject: task.changes.lines for task in demo.board.every(Task) if task.changes}
        assert (own["Page orders"], own["Check items"]) == (5, 2)
        assert demo.text_of("exports/2019.csv")
        assert max(len(agent.waits) for agent in demo.board.agents()) <= 1  # however often it has asked

        verdicts.reject(demo.person, NO_PASSWORDS, "Keep it for staff")
        demo.awaits(NO_PASSWORDS, "in_review")
        added = task_edits.create(demo.person, TaskDraft(name="Add a logo"))
        assert demo.awaits(added.id, "completed").changes.files[0].path == f"notes/task_{added.id}.py"

        eventually(lambda: demo.board.agent("lead").phase == "answered")
        asked = messages.send(demo.person, "lead", "still there?")
        assert "still there?" in eventually(lambda: demo.board.replies(asked.id), 60)[0].text


def test_a_scripts_wipe_is_caught_and_can_be_restored():
    with watching(pace=30) as demo:
        demo.needs("wipe")
        [wipe] = (need for need in queue_items.needs(demo.board) if need.kind == "wipe")
        assert wipe.text.startswith("get-coupon-test wiped 4 lines by ship-free-50, in docs/shipping.md, with step ")
        assert demo.text_of("docs/shipping.md") == ""
        restores.restore(demo.person, wipe.id)
        assert demo.text_of("docs/shipping.md") == shop.FREE_SHIPPING_NOTES.new


def test_three_sessions_say_that_their_tests_pass_and_their_evidence_tells_them_apart():
    with watching(pace=30) as demo:

        def evidence_of(subject):
            pieces = [task for task in demo.board.every(Task) if task.piece and task.subject == subject]
            return pieces and pieces[0].finished_at and refresh.of_task(demo.store, pieces[0])

        weakened = eventually(lambda: evidence_of(judged.WEAKENED), 90)
        assert [(flag.kind, flag.file, flag.line) for flag in weakened.flags] == [
            ("test_weakened", "tests/test_coupons.py", 9)
        ]
        stale = eventually(lambda: evidence_of(judged.STALE), 90).tests
        assert (stale.state, stale.own_change) == ("stale", False)
        assert words_for(eventually(lambda: evidence_of(judged.PASSED), 90)).short == "tests passed"


def test_work_that_is_sent_back_before_its_agent_has_left_is_done_again():
    with watching(pace=30) as demo:
        demo.needs("review")
        verdicts.reject(demo.person, NO_PASSWORDS, "Keep it for staff")
        assert demo.awaits(NO_PASSWORDS, "in_review").owner != "cleanup"


def test_agents_heed_a_pause_a_redirect_and_a_stop():
    with watching(pace=2) as demo:
        demo.awaits(REFRESH, "in_progress")
        agent_controls.pause(demo.person, "api")
        demo.awaits(CALLBACK, "in_progress")
        agent_controls.stop(demo.person, "auth")
        assert demo.awaits(CALLBACK, "completed").owner != "auth"
        assert demo.board.task(REFRESH).progress is None

        redirect = messages.send(demo.person, "api", 'use "1 h"\nnot 14 days', redirect=True)
        agent_controls.resume(demo.person, "api")
        assert "1 h" in eventually(lambda: demo.board.replies(redirect.id), 60)[0].text
        demo.awaits(REFRESH, "completed")
        noted = demo.text_of("shop/refresh.py") + demo.text_of("notes.py")
        assert 'use "1 h" not 14 days' in noted
        ast.parse(noted)
