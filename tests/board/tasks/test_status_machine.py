"""By whatever route a task's status changes, the same things follow."""

import tempfile
from contextlib import suppress

from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from flybridge.board.agents import agent_controls
from flybridge.board.task_state import hand_edits
from flybridge.board.tasks import removal
from flybridge.model.errors import BlockedError, ConflictError, NotFoundError
from flybridge.model.message import Message
from flybridge.model.task import STATUSES, Task
from flybridge.review import verdicts
from flybridge.review.merge import merges
from tests.support.boards import edit
from tests.support.clients import Client
from tests.support.projects import write

IDS = st.integers(1, 7)
WORKERS = st.sampled_from(["ann", "bob"])


class Statuses(RuleBasedStateMachine):
    """Nobody reads the verifier's mail, so a request to review stays queued until it is withdrawn."""

    def __init__(self, project):
        super().__init__()
        self.client = Client(project, board=tempfile.mkdtemp(dir=project))

    def teardown(self):
        self.client.close()

    @initialize()
    def start(self):
        client = self.client
        client.register_agent(name="lead", role="coordinator")
        for name, role in {"ann": "worker", "bob": "worker", "vic": "verifier"}.items():
            client.register_agent(name=name, role=role, parent="lead")
        client.add(
            "one",
            {"name": "two", "dependencies": ["one"]},
            "three",
            {"name": "four", "parent_task_id": "three"},
            {"name": "five", "parent_task_id": "three"},
            {"name": "six", "dependencies": ["five"]},
            "seven",
        )
        for task_id in (2, 3, 6):
            client.update_task(task_id=task_id, owner="bob")
        for task_id in (1, 4):
            client.execute_task(task_id=task_id, agent="ann", isolate=True)
            client.complete_task(task_id=task_id, agent="ann")
        verdicts.approve(client.person, 4)
        self.remember()

    def remember(self):
        self.tasks = {task.id: task for task in self.client.board.every(Task)}
        self.last_message = self.client.board.last_id(Message)

    def as_person(self, action, *arguments):
        with suppress(BlockedError, ConflictError, NotFoundError):
            action(self.client.person, *arguments)

    @rule(task_id=IDS, agent=WORKERS)
    def claim(self, task_id, agent):
        self.client.call("execute_task", task_id=task_id, agent=agent)

    @rule(task_id=IDS, result=st.sampled_from(["success", "failed"]))
    def hand_in(self, task_id, result):
        self.client.call("complete_task", task_id=task_id, status=result, agent=self.tasks[task_id].owner or "ann")

    @rule(task_id=IDS, approved=st.booleans())
    def judge(self, task_id, approved):
        self.as_person(verdicts.approve if approved else verdicts.reject, task_id, "Findings")

    @rule(task_id=IDS, status=st.sampled_from(["pending", "blocked", "cancelled"]))
    def set_aside(self, task_id, status):
        self.client.call("update_task", task_id=task_id, status=status, reason="Not now")

    @rule(task_id=IDS, status=st.sampled_from(STATUSES))
    def set_directly(self, task_id, status):
        self.client.call("task_update", task_id=task_id, status=status)

    @rule(task_id=IDS, fields=st.sampled_from([*({"status": status} for status in STATUSES), {"dependencies": []}]))
    def edit_by_hand(self, task_id, fields):
        if self.tasks[task_id].removed_in is None:
            edit(self.client.store, task_id, **fields)
            hand_edits.adopt_all(self.client.store)

    @rule(task_id=IDS)
    def drop_dependencies(self, task_id):
        self.client.call("update_task", task_id=task_id, dependencies=[])

    @rule(task_id=st.sampled_from([1, 4]), action=st.sampled_from([merges.merge, merges.discard]))
    def settle_worktree(self, task_id, action):
        self.as_person(action, task_id)

    @rule(agent=WORKERS)
    def stop(self, agent):
        self.as_person(agent_controls.stop, agent)
        self.as_person(agent_controls.resume, agent)

    @rule(task_id=IDS)
    def delete(self, task_id):
        self.as_person(removal.delete, task_id)

    @rule()
    def restore(self):
        self.as_person(removal.restore)

    @invariant()
    def whoever_was_promised_a_task_hears_when_it_becomes_ready(self):
        board = self.client.board
        told = [
            (mail.to, mail.task_id) for mail in board.every(Message)[self.last_message :] if "is ready" in mail.text
        ]
        became_ready = [
            (task.owner, task.id)
            for task in board.tasks("ready")
            if task.owner and not ((old := self.tasks[task.id]).open and old.ready)
        ]
        assert sorted(told) == sorted(became_ready)
        self.remember()

    @invariant()
    def a_request_to_review_waits_for_just_the_tasks_in_review(self):
        board = self.client.board
        requests = sorted(mail.task_id for mail in board.inbox("vic") if mail.review_request)
        assert requests == [task.id for task in board.tasks("in_review")]
        assert all((task.reviewer == "vic") == (task.status == "in_review") for task in board.tasks())

    @invariant()
    def completed_work_stays_and_no_worktree_is_out_of_sight(self):
        board = self.client.board
        for task in board.every(Task):
            if task.removed_in is not None:
                assert task.status != "completed"
                assert not task.branch or any(task.branch in alert.text for alert in board.alerts())

    @invariant()
    def what_is_derived_follows_the_status(self):
        board = self.client.board
        for task in board.tasks():
            assert (task.finished_at is None) == (task.status in ("pending", "in_progress", "blocked"))
            assert task.status == "in_progress" or not task.interrupted
            assert set(task.blockedBy) == {needed for needed in task.dependencies if board.task(needed).open}
            assert task.open_subtasks == sum(subtask.open for subtask in board.subtasks(task.id))
        for name in ("ann", "bob"):
            assert (board.agent(name).state == "working") == bool(board.count("in_progress", owner=name))


def test_every_route_has_the_same_consequences(project):
    write(project, "flybridge.toml", 'review = "agent"')
    quick = settings(
        max_examples=20, stateful_step_count=25, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(seed(7)(lambda: Statuses(project)), settings=quick)
