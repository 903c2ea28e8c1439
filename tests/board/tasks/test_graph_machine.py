"""No sequence of actions makes a cycle, a dangling edge or a one-sided edge."""

import json
import tempfile
from graphlib import TopologicalSorter

from hypothesis import HealthCheck, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule, run_state_machine_as_test

from flybridge.board.tasks import removal
from tests.support.clients import Client

IDS = st.integers(1, 8)
NAMES = st.sampled_from("abcde")
DRAFT = st.fixed_dictionaries(
    {"name": NAMES},
    optional={"dependencies": st.lists(IDS | NAMES, max_size=2), "parent_task_id": IDS | NAMES},
)


class Graph(RuleBasedStateMachine):
    def __init__(self, project):
        super().__init__()
        self.client = Client(project, board=tempfile.mkdtemp(dir=project))

    def teardown(self):
        self.client.close()

    def call(self, tool, **arguments):
        before = self.client.board.tasks()
        reply = self.client.call(tool, **arguments)
        if reply.is_error:
            assert reply["code"] in ("VALIDATION_ERROR", "NOT_FOUND", "CONFLICT", "BLOCKED"), reply
            assert self.client.board.tasks() == before

    @initialize()
    def start(self):
        self.client.add("a", {"name": "b", "dependencies": ["a"]}, {"name": "c", "parent_task_id": "b"}, "d", "e")

    @rule(
        drafts=st.lists(DRAFT, min_size=1, max_size=3, unique_by=lambda draft: draft["name"]),
        mode=st.sampled_from(["selective", "append", "selective", "overwrite", "clear_all_tasks"]),
    )
    def split(self, drafts, mode):
        self.call("split_tasks", tasks=drafts, update_mode=mode)

    @rule(task_id=IDS, dependencies=st.lists(IDS, max_size=3))
    def replace_dependencies(self, task_id, dependencies):
        self.call("update_task", task_id=task_id, dependencies=dependencies)

    @rule(task_id=IDS, side=st.sampled_from(["addBlockedBy", "addBlocks", "removeBlockedBy"]), other=IDS)
    def relink(self, task_id, side, other):
        self.call("task_update", task_id=task_id, **{side: [other]})

    @rule(task_id=IDS, status=st.sampled_from(["completed", "cancelled", "pending", "failed", "blocked"]))
    def set_status(self, task_id, status):
        self.call("task_update", task_id=task_id, status=status)

    @rule(task_id=IDS)
    def delete(self, task_id):
        self.call("delete_task", task_id=task_id)

    @rule()
    def clear(self):
        self.call("clear_all_tasks", confirm=True)

    @rule(which=st.integers(0, 3))
    def restore(self, which):
        if backups := self.client.board.removals():
            removal.restore(self.client.person, backups[which % len(backups)])

    @invariant()
    def every_edge_has_two_ends_and_two_sides(self):
        tasks = {task.id: task for task in self.client.board.tasks()}
        forwards = sorted((task.id, needed) for task in tasks.values() for needed in task.dependencies)
        backwards = sorted((waiter, task.id) for task in tasks.values() for waiter in task.blocks)
        assert forwards == backwards == sorted(set(forwards))
        assert {task.parent_task_id for task in tasks.values()} <= {None, *tasks}

    @invariant()
    def there_is_an_order_in_which_to_do_it_all(self):
        order = TopologicalSorter()
        for task in self.client.board.tasks():
            order.add(("start", task.id), *(("finish", needed) for needed in task.dependencies))
            order.add(("finish", task.id), ("start", task.id))
            if task.parent_task_id is not None:
                order.add(("start", task.id), ("start", task.parent_task_id))
                order.add(("finish", task.parent_task_id), ("finish", task.id))
        order.prepare()  # raises on a cycle

    @invariant()
    def what_is_derived_agrees_with_the_edges(self):
        board = self.client.board
        ready = set()
        for task in board.tasks():
            needs = {needed for member in (task, *board.lineage(task)) for needed in member.dependencies}
            assert set(task.waits_for) == {needed for needed in needs if board.task(needed).open}
            assert task.open_subtasks == sum(subtask.open for subtask in board.subtasks(task.id))
            assert task.open or not task.open_subtasks
            if task.status == "pending" and not task.waits_for and not task.open_subtasks:
                ready.add(task.id)
        assert {task.id for task in board.tasks("ready")} == ready
        assert board.count("ready") == len(ready)

    @invariant()
    def the_files_say_the_same(self):
        files = [json.loads(file.read_bytes()) for file in self.client.store.folder.path.glob("task_*.json")]
        assert sorted(files, key=lambda task: task["id"]) == [
            task.file_document() for task in self.client.board.tasks()
        ]


def test_no_sequence_of_actions_breaks_the_graph(project):
    quick = settings(
        max_examples=25, stateful_step_count=30, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )
    run_state_machine_as_test(seed(7)(lambda: Graph(project)), settings=quick)
