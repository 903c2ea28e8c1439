"""Shorthand for tests of diffs, checks and review."""

from pathlib import Path

from flybridge.changes.diffs import task_diffs, version_sync
from flybridge.model.agent import Agent
from flybridge.review import settings_trust
from flybridge.store import location
from tests.support.projects import write


def start(client, agent="ann", **arguments):
    return client.start_task(name=f"Work of {agent}", goal="Change files", agent=agent, **arguments)["task_id"]


def finish(client, task_id, **arguments):
    return client.complete_task(task_id=task_id, agent=client.board.task(task_id).owner, **arguments)


def files(added=(), modified=(), deleted=()):
    return {"added": list(added), "modified": list(modified), "deleted": list(deleted)}


def diff_of(client, task_id):
    return task_diffs.diff_of(client.store, client.board.task(task_id))


def worktree_of(client, task_id):
    return Path(client.board.task(task_id).worktree)


def to_modify(*paths):
    return [{"path": str(path), "type": "TO_MODIFY"} for path in paths]


def watch(client, *agents):
    """From now on these agents count as having hooks."""
    for name in agents:
        client.person.commit(lambda tx, name=name: tx.update(tx.get(Agent, name), hooks=True))


def edit_seen(client, agent, path, text="edited\n"):
    """Write a file in a call of that agent's, as its hook would see it."""
    folder, [task, *_] = client.store.folder, client.board.running(agent)
    checkout = Path(location.checkout_of(str((folder.root / path).parent)))
    with version_sync.as_work_of(folder, checkout, task, 60, [path]):
        write(folder.root, path, text)


def trust_settings(client, text):
    write(client.store.folder.root, "flybridge.toml", text)
    settings_trust.trust(client.store, settings_trust.proposal(client.store))


def alerts_of(client, kind):
    return [alert for alert in client.board.alerts() if alert.kind == kind]
