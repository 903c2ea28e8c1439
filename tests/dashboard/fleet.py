"""Ten projects with five agents each, the same in every run. The actions are those that hooks run."""

from flybridge.board.agents import waits
from flybridge.board.agents.turns import Progress
from flybridge.board.caller import Caller
from flybridge.changes.diffs import version_sync
from flybridge.digest import last_viewed
from flybridge.model.effort import Effort, TokenCount
from flybridge.model.look import Looks
from flybridge.sessions import host_events, observed_tasks, turn_ends
from flybridge.sessions.host_events import HostIdentity, Sighting
from tests.support.clients import Client
from tests.support.projects import make_repository, write
from tests.support.spending import set_effort

WORK = {
    "billing": "Move invoices to the new tax service",
    "catalog": "Index products by colour",
    "checkout": "Add gift cards",
    "data-pipeline": "Backfill last year's orders",
    "design-system": "Give every button a focus ring",
    "docs-site": "Rewrite the quick start",
    "infra": "Upgrade the cluster",
    "mobile-app": "Cache the basket offline",
    "notifications": "Batch the daily mails",
    "search": "Rank by recent sales",
}
PARTS = ("Read the callers", "Write the change", "Add tests", "Update the docs")


def set_fleet(folder, clock):
    """The projects by name. Every third has a plan."""
    projects = {name: make_repository(folder / name) for name in WORK}
    for number, (name, project) in enumerate(projects.items()):
        with Client(project, clock=clock, has_process=False) as client:
            if number % 3 == 0:
                _plan(client, steps=8 + number, done=2 + number // 2)
            for place, prompt in enumerate((WORK[name], *PARTS)):
                _at_work(client, f"{name}-{place}", prompt, f"{name}-0" * bool(place) or None, 3 + number * place)
            if number != 4:
                last_viewed.keep(
                    client.store, Looks(last=last_viewed.at_commit(client.board, client.board.head().number, clock()))
                )
    return projects


def keep_waiting(projects, clock):
    """Five of them, in ways that need no process."""
    for name, agent, kind, text in (
        ("infra", "write-the-change", "permission", "Bash: terraform apply"),
        ("search", "add-tests", "failure", "The API is overloaded."),
    ):
        clock.advance(seconds=40)
        with Client(projects[name], clock=clock, has_process=False) as client:
            Caller.upkeep(client.store).commit(
                lambda tx, wait=(agent, kind, text): waits.begin(tx, tx.agent(wait[0]), *wait[1:], shown_at=tx.now)
            )
    for name, text in (("checkout", "Do cards expire?"), ("mobile-app", "Keep the basket after sign-out?")):
        clock.advance(seconds=40)
        with Client(projects[name], clock=clock, has_process=False) as client:
            client.ask_human(agent="write-the-change", question=text, options=["yes", "no"])
    for name in ("billing", "infra"):
        with Client(projects[name], clock=clock, has_process=False) as client:
            agent = client.board.agent("read-the-callers")
            turn_ends.finish(client.store, agent, turn_ends.Finish("There are three.", is_root=False))
            _at_work(client, f"{name}-5", "Review the change", f"{name}-0", 2)
    hand_in(projects["catalog"], clock, "Parse colour names", "colours.py", 'COLOURS = ("red", "teal")\n')


def hand_in(project, clock, subject, path, text):
    with Client(project, clock=clock, has_process=False) as client:
        task_id = client.start_task(agent="add-tests", name=subject, goal="")["task_id"]
        with version_sync.as_work_of(client.store.folder, project, client.board.task(task_id), 60, [path]):
            write(project, path, text)
        outcome = {"manual_review_needed": True, "manual_review_reason": "The names are a guess."}
        client.complete_task(agent="add-tests", task_id=task_id, summary="Done.", outcome=outcome)
        return task_id


def _plan(client, steps, done):
    def enter(tx):
        for task_id in ids[:done]:
            tx.write_status(tx.task(task_id), "completed", finished_at=tx.now)

    ids = client.add(*(f"Step {step}" for step in range(steps)))
    client.person.commit(enter)
    client.person.commit(lambda tx: [tx.update(agent, presence="ended") for agent in tx.agents()])


def _at_work(client, host_id, prompt, parent, thousands):
    identity, store = HostIdentity("claude", host_id, parent, prompt if parent else ""), client.store
    seen = Sighting(identity, checkout=str(store.folder.root), at_work=True, prompt=prompt, progress=Progress("prompt"))
    caller = Caller(store, host_events.note(Caller.upkeep(store), seen).name)
    observed_tasks.begin(caller)
    tokens = TokenCount(input=thousands * 800, output=thousands * 200)
    effort = Effort(calls=thousands, tokens=tokens, cost=thousands * 0.011, context=thousands * 3000, window=200_000)
    caller.commit(lambda tx: set_effort(tx, caller.name, effort))
