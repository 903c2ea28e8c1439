"""What the team of `scene.py` and one observed session do while the person is away."""

from flybridge.board.agents import presence
from flybridge.board.agents.turns import Progress
from flybridge.board.caller import Caller
from flybridge.changes.diffs import version_sync
from flybridge.model.effort import Effort, TokenCount
from flybridge.sessions import host_events, observed_tasks, turn_ends
from flybridge.sessions.host_events import HostIdentity, Sighting
from tests.support.projects import write
from tests.support.spending import set_effort


def spend(client, name, tokens, cost):
    """The agent's totals so far."""
    count = TokenCount(input=tokens)
    effort = Effort(tokens=count, cost=cost, models={"unlisted": count})
    client.person.commit(lambda tx: set_effort(tx, name, effort))


def session(client, project, prompt, path=None, words="It is done."):
    """Returns its name. With no words it stays at work."""
    store = client.store
    seen = Sighting(
        HostIdentity("claude", prompt, None, ""),
        checkout=str(project),
        at_work=True,
        prompt=prompt,
        progress=Progress("prompt"),
    )
    name = host_events.note(Caller.upkeep(store), seen).name
    observed_tasks.begin(Caller(store, name))
    if path:
        with version_sync.as_work_of(store.folder, project, observed_tasks.task_of(store.read(), name), 60, [path]):
            write(project, path, "one = 1\ntwo = 2\n")
    if words:
        turn_ends.finish(store, store.read().agent(name), turn_ends.Finish(words, is_root=True))
    return name


def pass_the_night(client, project, clock):
    clock.advance(minutes=2)
    choice = {"question": "How long do tokens last?", "chosen": "an hour", "options_considered": ["an hour", "a day"]}
    client.log_decision(agent="api", task_id=4, category="other", reasoning="The provider's own do.", **choice)
    client.complete_task(agent="api", task_id=4, summary="Tokens rotate on every use.")
    client.verify_task(agent="lead", task_id=4, score=90, summary="Meets the criteria.")
    client.execute_task(agent="tests", task_id=6)
    client.complete_task(agent="tests", task_id=6, status="failed", summary="The clock cannot be mocked.")
    spend(client, session(client, project, "Tidy the [b]README[/b]", "notes.py"), 48_000, 1.25)
    clock.advance(minutes=20 * 60)
    presence.refresh(client.store)
