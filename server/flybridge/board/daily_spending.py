"""What all agents have spent on each day. These sums only grow, whoever ends or is removed."""

from datetime import date

from flybridge.model.effort import Effort, TokenCount
from flybridge.model.record import Mark
from flybridge.store.board import Board
from flybridge.store.transaction import Transaction
from flybridge.store.upgrade import UPGRADED

_MILLION = 1_000_000


def day_of(time: float) -> str:
    """Return the local date, as in `2026-05-31`."""
    return date.fromtimestamp(time).isoformat()


def add(tx: Transaction, day: str, spent: Effort) -> None:
    """Add tokens and their cost to a day, and note it if some of them have no price or could not be read."""
    if spent.tokens:
        _raise(tx, f"tokens on {day}", spent.tokens.fresh)
    _raise(tx, f"microdollars on {day}", round(spent.known_cost * _MILLION))
    if spent.tokens and spent.cost is None and not _count(tx, f"unpriced on {day}"):
        _raise(tx, f"unpriced on {day}", 1)
    if spent.partial and not _count(tx, f"unread on {day}"):
        _raise(tx, f"unread on {day}", 1)


def on_day(board: Board, day: str) -> Effort | None:
    """Return a day's cost, with the tokens that a budget counts as its input. None if nothing was measured."""
    tokens, dollars = _count(board, f"tokens on {day}"), _count(board, f"microdollars on {day}") / _MILLION
    if not (tokens or dollars):
        return None
    upgraded = board.get(Mark, UPGRADED)
    lacks_its_start = upgraded is not None and day_of(upgraded.count) == day
    partial = lacks_its_start or bool(_count(board, f"unread on {day}"))
    spent = Effort(tokens=TokenCount(input=tokens), partial=partial)
    return spent.costing(dollars, is_whole=not _count(board, f"unpriced on {day}"))


def _count(board: Board, name: str) -> int:
    if mark := board.get(Mark, name):
        return mark.count
    return 0


def _raise(tx: Transaction, name: str, amount: int) -> None:
    if amount > 0:
        tx.put(Mark(name=name, count=_count(tx, name) + amount))
