"""Many processes at once, some of them dying."""

import json
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from threading import Barrier

import pytest

from tests.support.boards import assert_whole, create, file_of, open_store, run_python, subjects
from tests.support.projects import git
from tests.support.servers import Server

needs_fork = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")


def test_eight_servers_create_200_tasks_and_one_wins_each_claim(project, store):
    together = Barrier(8)

    def work(number, server):
        agent = f"agent{number}"
        server.register_agent(name=agent)
        together.wait(120)
        ids = [server.split_tasks(tasks=[{"name": f"{agent} {n}"}])["tasks"][0]["id"] for n in range(25)]
        together.wait(120)
        return ids, server.call("execute_task", task_id=1).get("code", agent)

    with ExitStack() as stack, ThreadPoolExecutor(8) as pool:
        servers = [stack.enter_context(Server(project)) for _ in range(8)]
        created, claims = zip(*pool.map(work, range(8), servers), strict=True)

    assert sorted(task_id for ids in created for task_id in ids) == list(range(1, 201))
    assert len(set(subjects(store))) == 200
    assert sorted(claims) == ["CONFLICT"] * 7 + [file_of(store, 1)["owner"]]
    assert_whole(store)


# A fork costs milliseconds, where a new interpreter costs most of a second.
FORKING = """
import json, os, random, signal, sys, time
from flybridge.board.tasks import task_edits
from flybridge.board.caller import Caller
from flybridge.board.tasks.drafts import TaskDraft
from flybridge.store.folder import Folder
from flybridge.store.store import Store

def add_pair(store, name):
    def decide(tx):
        first = task_edits.create(tx, TaskDraft(name=f"{name} first"))
        task_edits.create(tx, TaskDraft(name=f"{name} second", dependencies=[first.id]))
    Caller.person(store).commit(decide)

def fork(work):
    if pid := os.fork():
        return pid
    try:
        work(Store(Folder.find()))
    except BaseException:
        import traceback; traceback.print_exc()
        os._exit(1)
    os._exit(0)

with Store(Folder.find("../warm-up")) as store:
    add_pair(store, "builds the models once")
"""

RANDOM_KILLS = """
def write(store):
    for number in range(10**6):
        add_pair(store, name := f"{os.getpid()}.{number}")
        os.write(1, f"{name}\\n".encode())

def holds_the_lock(pid):
    return any(line.split()[4:5] == [str(pid)] for line in open("/proc/locks"))

chance = random.Random(8)
writers = [fork(write) for _ in range(8)]
for kill in range(208):
    time.sleep(chance.uniform(0, 0.04))
    chance.shuffle(writers)
    # Seven of eight are only waiting, so every other kill is aimed at the one that is committing.
    if kill % 2 and os.path.exists("/proc/locks"):
        writers.sort(key=holds_the_lock)
    os.kill(victim := writers.pop(), signal.SIGKILL)
    assert os.waitstatus_to_exitcode(os.waitpid(victim, 0)[1]) == -signal.SIGKILL
    if kill < 200:
        writers.append(fork(write))
"""


@needs_fork
def test_200_kills_under_eight_writers_lose_no_acknowledged_write(project, store):
    acknowledged = run_python(project, FORKING + RANDOM_KILLS).split()

    pairs = pairs_on(store)
    assert len(acknowledged) > 20
    assert set(acknowledged) <= set(pairs)
    assert len(pairs) == len(set(pairs))
    assert store.read().alerts() == []
    assert_whole(store)


# Dies just before its nth call that reaches the disk or the index.
CRASH_AT_EACH_STEP = """
STEPS = {"open", "write", "fsync", "replace", "mkdir", "utime", "flock", "executescript"}
if sys.argv[1] == "old":
    STEPS |= {"execute", "executemany"}

def die_at(step, name):
    def work(store):
        left = step
        def count(frame, event, function):
            nonlocal left
            if event == "c_call" and function.__name__ in STEPS and (left := left - 1) < 0:
                os.kill(os.getpid(), signal.SIGKILL)
        if sys.argv[1] == "old":
            store.read()
        sys.setprofile(count)
        add_pair(store, name)
    return work

for step in range(10**4):
    if sys.argv[1] == "new":
        os.environ["FLYBRIDGE_BOARD"] = f"boards/{step}"
        # A new board reads the note of every earlier one, which would add a step each time and never end.
        os.environ["XDG_DATA_HOME"] = os.path.abspath(f"../data/{step}")
    exit_code = os.waitstatus_to_exitcode(os.waitpid(fork(die_at(step, f"step{step}")), 0)[1])
    with Store(Folder.find()) as store:
        add_pair(store, f"after{step}")
    if exit_code != -signal.SIGKILL:
        print(json.dumps([step, exit_code]))
        break
"""


@needs_fork
def test_a_crash_at_each_step_of_a_commit_leaves_it_whole_or_absent(project, store):
    create(store, "Before")
    last, exit_code = json.loads(run_python(project, FORKING + CRASH_AT_EACH_STEP, "old"))

    pairs = pairs_on(store)
    survived = [f"step{step}" in pairs for step in range(last + 1)]
    assert exit_code == 0
    assert survived == sorted(survived)
    assert survived.count(True) > 5 < survived.count(False)
    assert all(f"after{step}" in pairs for step in range(last + 1))
    assert store.read().alerts() == []
    assert_whole(store)


@needs_fork
def test_a_crash_at_each_step_of_creating_a_board_leaves_one_that_works(project):
    (project / "boards").mkdir()
    last, exit_code = json.loads(run_python(project, FORKING + CRASH_AT_EACH_STEP, "new"))

    assert exit_code == 0
    for step in range(last + 1):
        with open_store(project, f"boards/{step}") as store:
            assert pairs_on(store) in ([f"after{step}"], [f"step{step}", f"after{step}"])
            assert_whole(store)
    assert git(project, "status", "--porcelain") == ""


def pairs_on(store):
    """The names of the pairs, each of which must be whole."""
    tasks = [task for task in store.read().tasks() if task.subject != "Before"]
    for first, second in zip(tasks[::2], tasks[1::2], strict=True):
        assert second.subject == first.subject.replace("first", "second")
        assert (first.blocks, second.blockedBy) == ((second.id,), (first.id,))
    return [task.subject.removesuffix(" first") for task in tasks[::2]]
