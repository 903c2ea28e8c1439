"""A shared board while its database or its network fails."""

import socket
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest

from flybridge.model.errors import StorageError
from flybridge.upkeep.background import BackgroundUpkeep
from tests.support.boards import assert_whole, create, open_store, state, subjects
from tests.support.clients import Client
from tests.support.servers import Server, eventually, flybridge


class Network:
    """A relay to the test's database, which can lose a COMMIT, lose its answer, or fall silent."""

    def __init__(self, database):
        self.lose = None
        self.after_loss = lambda: None
        self.silent = False
        self._database = database
        self._door = socket.create_server(("127.0.0.1", 0))
        self._sockets = [self._door]
        self.url = database.url_at(self._door.getsockname()[1]) + "?sslmode=disable&connect_timeout=2"
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        self._cut(*self._sockets)
        for one in self._sockets:
            one.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                self._sockets.append(client := self._door.accept()[0])
                self._sockets.append(server := socket.create_connection(("127.0.0.1", self._database.port)))
                for ends in ((client, server, "request"), (server, client, "answer")):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, target, what):
        with suppress(OSError):
            while data := source.recv(65536):
                if self.lose == what and b"COMMIT\0" in data:
                    self.lose = None
                    self.after_loss()
                    break
                if not self.silent:
                    target.sendall(data)
        self._cut(source, target)

    def _cut(self, *sockets):
        for one in sockets:
            with suppress(OSError):
                one.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def network(database, monkeypatch):
    relay = Network(database)
    monkeypatch.setenv("FLYBRIDGE_DATABASE_URL", relay.url)
    yield relay
    relay.close()


def test_without_the_database_writes_are_refused_and_reads_are_marked_until_it_is_back(database, project, clone):
    with Client(project) as near, BackgroundUpkeep(near.store):
        near.add("A")
        database.stop()
        refusal = near.refused("STORAGE_ERROR", "task_create", subject="Lost")
        assert "cannot be reached" in refusal
        assert refusal.endswith("Nothing was changed.")
        listed = near.list_tasks()
        assert (listed["total"], listed["warning"][:6]) == (1, "Stale:")
        done = flybridge(project, "list")
        assert ("#1: A" in done.stdout, "Stale:" in done.stderr) == (True, True)
        assert "cannot be reached" in flybridge(clone, "list", exit_code=1).stderr

        database.start()
        with open_store(clone) as far:
            create(far, "B")
        eventually(lambda: subjects(near.store) == ["A", "B"] and not near.store.log.trouble)
        assert near.add("C") == [3]


def test_a_restart_between_two_writes_is_not_even_noticed(database, store):
    create(store, "A")
    database.stop("fast")
    database.start()
    assert create(store, "B").id == 2


def test_a_commit_whose_answer_was_lost_stands_once(network, store):
    create(store, "A")
    network.lose = "answer"
    assert create(store, "B").id == 2
    assert network.lose is None
    create(store, "C")
    assert subjects(store) == ["A", "B", "C"]
    assert_whole(store)


def test_a_commit_that_never_arrived_is_refused_although_another_took_its_place(network, store, clone):
    create(store, "A")
    network.lose = "request"
    with open_store(clone) as far, ThreadPoolExecutor(1) as pool:
        network.after_loss = lambda: (pool.submit(create, far, "C"), time.sleep(0.3))
        with pytest.raises(StorageError, match="broke"):
            create(store, "B")
    store.refresh()
    assert subjects(store) == ["A", "C"]


def test_a_commit_that_stays_in_doubt_says_so_and_is_not_repeated(network, database, store, monkeypatch):
    monkeypatch.setattr("flybridge.store.log.postgres.tables.DOUBT_SECONDS", 0.3)
    create(store, "A")
    network.lose, network.after_loss = "answer", network.close
    with pytest.raises(StorageError, match="may or may not be stored"):
        create(store, "B")
    monkeypatch.setenv("FLYBRIDGE_DATABASE_URL", database.url)
    with open_store(store.folder.root) as again:
        assert subjects(again) == ["A", "B"]


def test_a_silent_network_ends_in_a_refusal_and_is_not_asked_again_at_once(network, store, monkeypatch):
    create(store, "A")
    monkeypatch.setattr("flybridge.store.log.postgres.tables.PATIENCE_SECONDS", 2)
    network.silent = True
    for _ in range(2):
        with pytest.raises(StorageError, match="no answer for 2 s"):
            create(store, "Lost")
    assert subjects(store) == ["A"]


def test_two_checkouts_work_one_graph_through_a_restart(database, project, clone):
    def work(name, server):
        while not finished.is_set():
            claim = server.call("execute_task", agent=name)
            if claim.get("task_id"):
                finish(name, server, claim["task_id"])
            else:
                assert claim.get("code") in (None, "STORAGE_ERROR"), claim
                time.sleep(0.05)
                # A claim may have been stored just before the database went away.
                for task in near.read().tasks("in_progress", owner=name):
                    finish(name, server, task.id)

    def finish(name, server, task_id):
        while (reply := server.call("complete_task", task_id=task_id, agent=name)).get("code") == "STORAGE_ERROR":
            time.sleep(0.05)
        assert reply.get("code") in (None, "CONFLICT"), reply

    def completed():
        assert not any(worker.done() and worker.result() for worker in workers)
        return near.read().count("completed")

    graph = [{"name": f"T{n}", "dependencies": [f"T{m}" for m in (n - 8, n - 11) if m >= 0]} for n in range(200)]
    finished = threading.Event()
    with ExitStack() as stack:
        places = {"near1": project, "near2": project, "far1": clone, "far2": clone}
        servers = {name: stack.enter_context(Server(place)) for name, place in places.items()}
        servers["near1"].split_tasks(tasks=graph, agent="near1")
        near, pool = stack.enter_context(open_store(project)), stack.enter_context(ThreadPoolExecutor(4))
        stack.callback(finished.set)
        workers = [pool.submit(work, name, server) for name, server in servers.items()]
        eventually(lambda: completed() >= 80, 300)
        database.stop()
        database.start()
        eventually(lambda: completed() == 200, 300)
        finished.set()
        for worker in workers:
            worker.result()

        flybridge(project, "send", "far1", "Well done")
        assert "Well done" in servers["far1"].list_tasks(agent="far1").mail

    with open_store(project) as near, open_store(clone) as far:
        completions = far.read().history.events(types=["task.completed"])
        assert Counter(event.task_id for event in completions) == Counter(range(1, 201))
        assert {event.actor[:3] for event in completions[100:]} == {"nea", "far"}
        order = {event.task_id: event.seq for event in completions}
        assert all(order[needed] < order[task.id] for task in far.read().tasks() for needed in task.dependencies)
        assert state(near.read()) == state(far.read())
        assert_whole(near)
        assert_whole(far)
