"""Twenty scripted agents in four server processes finish a graph while some die and one process restarts."""

import random
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from flybridge.board.agents import presence
from tests.support.clients import Client, Clock
from tests.support.servers import Server, eventually

TASKS = 500
NAMES = [f"w{number}" for number in range(20)]
DOOMED = {"w0": 3, "w4": 4, "w18": 2}  # each dies holding its nth task; the first two are in the process that is killed


class Worker:
    """Claims, completes and writes to a colleague, until every task is done."""

    def __init__(self, name, servers):
        self.name = name
        self.servers = servers
        self.random = random.Random(name)
        self.heard = []  # the ids of messages, as they were handed over
        self.reread = []

    def call(self, tool, **arguments):
        """When its process is gone it tries again, and rereads the mail whose reply may have gone with it."""
        while True:
            server = self.servers[NAMES.index(self.name) % 4]
            try:
                reply = server.call(tool, agent=self.name, **arguments)
            except ConnectionError:
                eventually(lambda dead=server: dead not in self.servers, 120)
                self.call("read_inbox", history=True)
                continue
            heard = [message["id"] for message in reply.get("messages", ())]
            heard += map(int, re.findall(r"(?m)^\[Flybridge\] \w+ (\d+) from", reply.mail))
            (self.reread if arguments.get("history") else self.heard).extend(heard)
            assert reply.get("code") in (None, "CONFLICT"), reply  # after the kill: it was done, or taken over
            return reply

    def work(self):
        claims, deadline = 0, time.monotonic() + 900
        while self.call("list_tasks", status="completed", limit=1)["total"] < TASKS:
            assert time.monotonic() < deadline
            if (task_id := self.call("execute_task")["task_id"]) is None:
                self.call("read_inbox", wait_seconds=1)
                continue
            claims += 1
            if claims == DOOMED.get(self.name):
                return
            self.call("complete_task", task_id=task_id, summary=f"by {self.name}")
            self.call("send_message", to=self.random.choice(NAMES), text=f"#{task_id} is done")

    def read_the_rest(self):
        while self.call("read_inbox")["messages"]:
            pass


def layered_graph():
    pick = random.Random(1)
    return [
        {"name": f"t{n}", "dependencies": [f"t{m}" for m in pick.sample(range(n - 25), min(3, max(0, n - 25)))]}
        for n in range(TASKS)
    ]


def test_every_task_is_completed_once_and_no_message_is_lost(project):
    with Client(project) as planner:
        planner.split_tasks(tasks=layered_graph())
    servers = [Server(project) for _ in range(4)]
    workers = [Worker(name, servers) for name in NAMES]
    with Client(project) as watcher:
        try:
            for worker in workers:
                worker.call("read_inbox")
            with ThreadPoolExecutor(len(workers)) as pool:
                running = {worker.name: pool.submit(worker.work) for worker in workers}
                for name in DOOMED:
                    running[name].result()
                presence.end(watcher.person, "w18")  # as its host's hook would
                servers[0].kill()
                servers[0] = Server(project)
                for worker in running.values():
                    worker.result()
            for worker in workers:
                if worker.name not in DOOMED:
                    worker.read_the_rest()
        finally:
            for server in servers:
                server.close()

    with Client(project, clock=Clock(time.time() + 2 * 86_400)) as later:
        for _ in ("stale", "ended"):
            presence.refresh(later.store)
        check_tasks(later)
        check_mail(later, workers)


def check_tasks(client):
    completions = client.events("task.completed")
    assert Counter(event.task_id for event in completions) == Counter(range(1, TASKS + 1))
    finished = {event.task_id: event.seq for event in completions}
    for start in client.events("task.started", "task.taken_over"):
        assert all(finished[needed] < start.seq for needed in client.board.task(start.task_id).dependencies)
    assert {event.data["previous"] for event in client.events("task.taken_over")} >= DOOMED.keys()


def check_mail(client, workers):
    mail = client.board.conversation()
    assert len(mail) >= TASKS - 5
    for worker in workers:
        states = {message.id: message.receipts[worker.name].state for message in mail if message.to == worker.name}
        delivered = {number for number, state in states.items() if state == "delivered"}
        assert len(worker.heard) == len(set(worker.heard))
        assert {*worker.heard, *worker.reread} == delivered
        assert {states[number] for number in states.keys() - delivered} == (
            {"undeliverable"} if worker.name in DOOMED else set()
        )
