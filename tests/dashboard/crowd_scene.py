"""Fifty agents in five sessions, of which five need the person, on a board that is mostly finished."""

from flybridge.board import messages
from flybridge.board.agents import agent_names, registration
from flybridge.board.agents.registration import HostIdentity
from flybridge.board.caller import Caller
from flybridge.board.task_state.status import News, change_status
from flybridge.claims import task_claims
from flybridge.model.effort import Effort, TokenCount
from flybridge.model.waits import Wait
from tests.support.spending import set_effort

AREAS = ("billing", "search", "mobile", "docs", "infra")
PARTS = ("schema", "api", "cache", "tests", "forms", "logs", "retry", "audit")
LONG = "migrate-every-customer-record-to-the-new-store-2"
WAITING = ["billing-cache", "search-tests", "docs", "infra-audit", "mobile-forms"]


def set_crowd_scene(client, clock):
    def join(tx, name, parent, area, number):
        host = "codex" if area == "infra" else "claude"
        used = Effort(tokens=TokenCount(input=900 * number), cost=0.07 * number, context=3000 * number, window=200_000)
        facts = {"named": True, "hooks": True, "groups": (area,)}
        facts["asked"] = f"Look after the {name.replace('-', ' ')} work"
        agent = registration.arrive_from_host(tx, HostIdentity(host, f"id-{name}", parent and f"id-{parent}"), **facts)
        agent_names.rename(tx, agent, name, named=True)
        set_effort(tx, name, used)

    def plan(tx):
        for number, (name, parent, area) in enumerate(_team(), 1):
            join(tx, name, parent, area, number)

    client.person.commit(plan)
    client.add(*(f"Old step {number}" for number in range(1, 31)), agent="billing")
    client.add(*(f"Rework the {area} {part}" for area in AREAS[:3] for part in PARTS[:4]), agent="billing")
    client.person.commit(lambda tx: [_finish(tx, task_id) for task_id in range(1, 31)])
    for task_id, name in enumerate((f"{area}-{part}" for area in AREAS[:2] for part in PARTS[:4]), 31):
        Caller(client.store, name).commit(lambda tx, task_id=task_id: task_claims.take(tx, tx.task(task_id)))
    for name, (kind, text) in zip(WAITING, _WAITS, strict=False):
        clock.advance(seconds=20)
        wait(client, name, kind, text)
    clock.advance(seconds=20)
    messages.ask(Caller(client.store, WAITING[-1]), "May the form drop the fax field?")
    messages.send(client.person, LONG, "How far are you?")


def wait(client, name, kind="permission", text="Bash rm"):
    def begin(tx):
        own = Wait(id=1000 + client.board.head().number, kind=kind, text=text, time=tx.now, shown_at=tx.now)
        tx.update(tx.agent(name), waits=(own,))

    client.person.commit(begin)


_WAITS = (("permission", "Bash redis-cli"), ("permission", "Edit conftest.py"), ("plan", "Split the guide"))
_WAITS += (("failure", "Rate limit reached"),)


def _finish(tx, task_id):
    change_status(tx, tx.task(task_id), "completed", News("task.completed", "Done."))


def _team():
    for area in AREAS:
        yield area, None, area
        for part in PARTS:
            yield f"{area}-{part}", area, area
            if part == "api":
                yield LONG if area == "billing" else f"{area}-fuzz", f"{area}-api", area
