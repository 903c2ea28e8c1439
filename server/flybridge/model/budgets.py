"""The budget rules. Each refusal names the budget, so that the person can raise it."""

from flybridge.model.agent import Role
from flybridge.model.errors import BudgetExceededError
from flybridge.model.settings import Budgets
from flybridge.model.workflow import Workflow

_WAY_OUT = "The person has been told and can raise it."


def in_force(budgets: Budgets, workflow: Workflow | None) -> Budgets:
    return budgets.model_copy(update=workflow.budgets) if workflow and workflow.budgets else budgets


def check_spawn(budgets: Budgets, *, depth: int, agents: int, children: int, defaults_too: bool = True) -> None:
    """The figures are those that would hold with the new agent."""
    for name, needed, words in (
        ("depth", depth, "levels of sub-agents"),
        ("agents", agents, "live agents"),
        ("children", children, "live children per agent"),
    ):
        if needed > (limit := getattr(budgets, name)) and (defaults_too or name in budgets.model_fields_set):
            raise BudgetExceededError(
                f"The {name} budget allows {limit} {words}.",
                advice=f"Work with the agents there are. {_WAY_OUT}",
                budget=name,
                needed=needed,
            )


def check_role(budgets: Budgets, role: Role | None) -> None:
    if role and role not in budgets.roles:
        allowed = ", ".join(budgets.roles) or "no role"
        raise BudgetExceededError(
            f"The roles budget allows {allowed}, not {role}.", advice=_WAY_OUT, budget="roles", needed=role
        )


def check_messages(sent: int, limit: int | None, workflow_id: int | None) -> None:
    if limit is not None and sent >= limit:
        raise BudgetExceededError(
            f"The messages budget allows {limit} per agent and workflow.",
            advice=f"You can still write to human. {_WAY_OUT}",
            budget="messages",
            needed=sent + 1,
            workflow_id=workflow_id,
        )


def check_tokens(used: int, limit: int | None, workflow_id: int | None) -> None:
    if limit is not None and used >= limit:
        raise BudgetExceededError(
            f"The tokens budget allows {limit:,}, and {used:,} are spent.",
            advice=f"Start no new work. {_WAY_OUT}",
            budget="tokens",
            needed=used + 1,
            workflow_id=workflow_id,
        )
