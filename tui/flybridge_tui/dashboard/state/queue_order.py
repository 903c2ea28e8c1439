"""Which item of the queue comes into the person's hand next."""

from collections.abc import Collection, Sequence

from flybridge_tui.dashboard.state.queue import Item, ItemKey


def first_blocked(items: Sequence[Item], seen: Collection[ItemKey]) -> Item | None:
    """Return the first item that blocks an agent and that the person has not had in hand yet, or None."""
    return next((item for item in items if item.need.blocks_agent and item.key not in seen), None)


def after_decision(
    decided: Item, before: Sequence[Item], now: Sequence[Item], seen: Collection[ItemKey]
) -> Item | None:
    """Return the item to select after a decision, or None.

    That is the same item if it is still there, or the merge that follows an approved review, or the next blocked agent,
    or else a neighbour. These two are taken from the list that the person saw, and never from what has arrived since.
    A blocked agent that the person has passed over comes again only after another blocked agent.
    """
    listed, present = [item.key for item in before], {item.key: item for item in now}
    place = 0
    if decided.key in listed:
        place = listed.index(decided.key)
    neighbours = [present[key] for key in (*listed[place:], *reversed(listed[:place])) if key in present]
    candidates = [present.get(decided.key)]
    if decided.need.kind == "review":
        candidates.append(present.get((decided.board, "merge", decided.need.id)))
    candidates.append(first_blocked([present[key] for key in listed if key in present], seen))
    if decided.need.blocks_agent:
        candidates.append(first_blocked(neighbours, seen=()))
    return next(filter(None, [*candidates, *neighbours]), None)
