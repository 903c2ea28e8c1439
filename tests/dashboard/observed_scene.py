"""A session that never calls Flybridge, over two days, the same in every run. The actions are those that hooks run."""

from flybridge.board.agents.turns import Progress
from flybridge.board.caller import Caller
from flybridge.changes.diffs import version_sync
from flybridge.model.effort import Effort, TokenCount
from flybridge.sessions import host_events, observed_tasks, pieces, todos, turn_ends
from flybridge.sessions.host_events import HostIdentity, Sighting
from tests.support.projects import write
from tests.support.spending import set_effort


def set_observed_scene(client, project, clock):
    store = client.store

    def see(host_id, prompt="", parent=None):
        clock.advance(seconds=25)
        identity = HostIdentity("claude", host_id, parent, prompt if parent else "")
        seen = Sighting(identity, checkout=str(project), at_work=True, prompt=prompt, progress=Progress("prompt"))
        return Caller(store, host_events.note(Caller.upkeep(store), seen).name)

    def spend(caller, event, text, *, result=None, **measured):
        def enter(tx):
            task = observed_tasks.task_of(tx, caller.name)
            set_effort(tx, caller.name, Effort(**measured))
            tx.update(task, effort=Effort(**measured))
            tx.emit(event, text, task, agent=caller.name, result=result)

        clock.advance(seconds=25)
        caller.commit(enter)

    def edit(caller, path, text):
        with version_sync.as_work_of(
            store.folder, project, observed_tasks.task_of(store.read(), caller.name), 60, [path]
        ):
            write(project, path, text)

    def finish(caller, words):
        clock.advance(seconds=25)
        agent = store.read().agent(caller.name)
        turn_ends.finish(store, agent, turn_ends.Finish(words, is_root=not agent.parent))

    def used(thousands, cost, context):
        tokens = TokenCount(input=thousands * 800, output=thousands * 200, cache_read=thousands * 9000)
        return {"tokens": tokens, "cost": cost, "context": context, "window": 200_000, "model": "claude-sonnet-4-5"}

    finish(see("root", "Are there gift cards?"), "None yet.")
    clock.advance(days=1)
    root = see("root", "Add gift cards to the shop")
    observed_tasks.begin(root)
    steps = {"Agree on the rules": "completed", "Build the parts": "in_progress", "Run the tests": "pending"}
    todos.mirror(root, "root", [todos.Item(text, text, status) for text, status in steps.items()], whole=True)
    edit(root, "CHANGES.md", "- Gift cards\n")
    spend(root, "agent.compacted", "had its context compacted", calls=14, **used(62, 0.84, 171_000))

    balance = see("a", "Card balance", "root")
    observed_tasks.begin(balance)
    edit(balance, "cards.py", "def redeem(balance, total):\n    return max(0, total - balance)\n")
    spend(balance, "agent.tested", "pytest failed", result="failed")
    spend(balance, "agent.tested", "pytest passed", result="passed", calls=9, failures=1, **used(21, 0.23, 30_000))
    finish(balance, "A card pays what it can.")

    form = see("b", "Checkout form", "root")
    observed_tasks.begin(form)
    edit(form, "checkout.html", '<input name="card">\n')
    spend(form, "agent.call_failed", "cat failed", calls=3, failures=1, **used(12, None, 14_000) | {"model": "new"})
    pieces.settle_all(store)
