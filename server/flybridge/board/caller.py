"""Who is acting, and how an action gets its transaction."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar

from flybridge.board import alerts
from flybridge.board.task_state import hand_edits
from flybridge.board.task_state.status import tell_assignees
from flybridge.model.agent import FLYBRIDGE, HUMAN
from flybridge.model.errors import BudgetExceededError
from flybridge.store.store import Store, UnseenEditsError
from flybridge.store.transaction import Transaction

P = ParamSpec("P")
T = TypeVar("T")
Progress = Callable[[str], None]


@dataclass(frozen=True)
class Caller:
    store: Store
    name: str

    @classmethod
    def person(cls, store: Store) -> "Caller":
        return cls(store, HUMAN)

    @classmethod
    def upkeep(cls, store: Store) -> "Caller":
        """Return the caller for what Flybridge does by itself."""
        return cls(store, FLYBRIDGE)

    def commit(self, decide: Callable[[Transaction], T]) -> T:
        """Run `decide` under the lock. It may run again, so it must change nothing but the transaction."""
        while True:
            try:
                with self.store.write(self.name) as tx:
                    result = decide(tx)
                    tell_assignees(tx)
                return result
            except UnseenEditsError as edits:
                hand_edits.adopt(self.store, edits.task_ids)
            except BudgetExceededError as refusal:
                with self.store.write(self.name) as tx:
                    alerts.budget_hit(tx, refusal)
                raise


def transactional(
    action: Callable[Concatenate[Transaction, P], T],
) -> Callable[Concatenate[Caller | Transaction, P], T]:
    """Decorate an action that takes a transaction, so that it also accepts a `Caller`.

    Called with a `Caller`, the action is a commit of its own. Called with a transaction, it joins that transaction.
    """

    @wraps(action)
    def run(by: Caller | Transaction, /, *arguments: P.args, **keywords: P.kwargs) -> T:
        if isinstance(by, Transaction):
            return action(by, *arguments, **keywords)
        return by.commit(lambda tx: action(tx, *arguments, **keywords))

    return run


def no_progress(_: str) -> None:
    """Ignore a progress report. This is the default for callers that have nobody to tell."""
