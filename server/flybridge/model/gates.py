"""Gates are settings that hold work back: review, checks, budgets and the guard. These rules compare two versions."""

from math import inf
from typing import Any, Self

from pydantic import Field

from flybridge.model.record import Value
from flybridge.model.settings import Budgets, Check, Review, Settings
from flybridge.model.wording import listing, one_line

_REVIEW_ORDER: tuple[Review, ...] = ("auto", "agent", "human")
_HOLD_EVERYWHERE_ONCE_SET = ("depth", "agents", "children")


class Gates(Value):
    review: Review = "auto"
    checks: dict[str, Check] = Field(default={})
    budgets: dict[str, Any] = Field(default={})  # only those that are set
    ask_before_discard: bool = True

    @classmethod
    def of(cls, settings: Settings) -> Self:
        budgets = settings.budgets.model_dump(mode="json", exclude_unset=True)
        asks = settings.ask_before_discard
        return cls(review=settings.review, checks=settings.checks, budgets=budgets, ask_before_discard=asks)

    def put_into(self, settings: Settings) -> Settings:
        fields = {"review": self.review, "checks": self.checks, "budgets": Budgets.model_validate(self.budgets)}
        return settings.model_copy(update=fields | {"ask_before_discard": self.ask_before_discard})


def strictest(earlier: Gates, written: Gates) -> Gates:
    """Return the gates that apply: the `written` gates, except that `earlier` wins wherever it is stricter."""
    checks = earlier.checks | written.checks
    for name, check in earlier.checks.items():
        if check.required:
            checks[name] = checks[name].model_copy(update={"required": True})
    budgets = dict(written.budgets)
    for name in _raised_budgets(earlier, written):
        budgets.pop(name, None)
        if name in earlier.budgets:
            budgets[name] = earlier.budgets[name]
    roles = [role for role in _limit(written, "roles") if role in _limit(earlier, "roles")]
    if roles != list(_limit(written, "roles")):
        budgets["roles"] = roles
    return Gates(
        review=max(earlier.review, written.review, key=_REVIEW_ORDER.index),
        checks=checks,
        budgets=budgets,
        ask_before_discard=earlier.ask_before_discard or written.ask_before_discard,
    )


def loosenings(earlier: Gates, written: Gates) -> list[str]:
    """Return a phrase for each way in which the `written` gates are looser than the `earlier` gates."""
    found = []
    if _REVIEW_ORDER.index(written.review) < _REVIEW_ORDER.index(earlier.review):
        found.append(f'review goes from "{earlier.review}" to "{written.review}"')
    for name, check in earlier.checks.items():
        if name not in written.checks:
            noun = "required check" if check.required else "check"
            found.append(f"the {noun} {one_line(name, 60)} is dropped")
        elif check.required and not written.checks[name].required:
            found.append(f"the check {one_line(name, 60)} is no longer required")
    for name in _raised_budgets(earlier, written):
        found.append(f"the {name} budget goes from {_format_limit(earlier, name)} to {_format_limit(written, name)}")
    if roles := [role for role in _limit(written, "roles") if role not in _limit(earlier, "roles")]:
        found.append(f"the roles budget also allows {listing(roles)}")
    if earlier.ask_before_discard and not written.ask_before_discard:
        found.append("you are no longer asked before an agent discards others' lines")
    return found


def _raised_budgets(earlier: Gates, written: Gates) -> list[str]:
    raised = []
    for name in (name for name in Budgets.model_fields if name != "roles"):
        is_unset = name in _HOLD_EVERYWHERE_ONCE_SET and name in earlier.budgets and name not in written.budgets
        if is_unset or _limit(written, name) > _limit(earlier, name):
            raised.append(name)
    return raised


def _limit(gates: Gates, name: str) -> Any:
    """Return a budget's value, or its default if it is not set. No limit is returned as infinity."""
    limit = gates.budgets.get(name, Budgets.model_fields[name].default)
    return inf if limit is None else limit


def _format_limit(gates: Gates, name: str) -> str:
    if _limit(gates, name) == inf:
        return "no limit"
    if name in gates.budgets:
        return f"{_limit(gates, name):,}"
    return f"its default of {_limit(gates, name):,}"
