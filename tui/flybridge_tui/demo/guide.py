"""The demo's line above the footer: that it is scripted, and what to try next."""

from flybridge_tui.dashboard.state.picture import Picture
from flybridge_tui.demo.unplanned import HARMFUL

_FOR_NEEDS = {
    "permission": "One needs permission: press n, then a or x",
    "wipe": "A script wiped another's work: press n, then a to restore it",
    "review": "#{task} waits for your verdict: press n, then a or x",
    "collision": "Two share a file: n shows one's lines, d goes on",
    "stuck": "{agent} is stuck: press n, then m to tell it",
}


def banner(picture: Picture) -> str:
    return f"Demo with scripted agents · {_hint(picture)}"


def _hint(picture: Picture) -> str:
    if picture.needs and (hint := _FOR_NEEDS.get((need := picture.needs[0]).kind)):
        return hint.format(task=need.task_id, agent=need.agent)
    for card in picture.cards.observed.values():
        if card.subject == HARMFUL and card.status == "completed":
            if picture.task and picture.task.id == card.id:
                return "U undoes its lines, and no others"
            if card.id in picture.task_tree.ids:
                return f"#{card.id} did harm: select it in Tasks"
            return (
                f"#{card.id} did harm: unfold #{picture.observed.piece_of.get(card.id)} in Tasks with l, and select it"
            )
    for card in picture.cards.by_id.values():
        if card.piece and card.flags and card.has_open_lines:
            if picture.task and picture.task.id == card.id:
                return "x sends that finding to its author"
            return f"#{card.id} weakened a test: select it in Tasks"
    return "m writes to an agent, A adds a task, q quits"
