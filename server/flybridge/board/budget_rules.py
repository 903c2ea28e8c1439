"""The budget rules. Each refusal names the budget, so that the person can raise it."""

from typing import Literal

from flybridge.model.agent import Role
from flybridge.model.errors import BudgetExceededError
from flybridge.model.settings import Budgets
from flybridge.model.workflow import Workflow

TeamBudget = Literal["depth", "agents", "children"]
_WAY_OUT = "The person has been told and can raise it."


def in_force(budgets: Budgets, workflow: Workflow | None) -> Budgets:
    """Return the budgets, with any limits that the person has raised for this workflow."""
    if workflow and workflow.budgets:
        return budgets.model_copy(update=workflow.budgets)
    return budgets


def team_limit(budgets: Budgets, name: TeamBudget, workflow: Workflow | None) -> int | None:
    """Return the limit of a team budget, or None if it does not apply.

    A limit that the person has set applies everywhere. A default applies only in a workflow in collaboration mode.
    """
    own = in_force(budgets, workflow)
    holds = name in own.model_fields_set or (workflow is not None and workflow.mode == "collaboration")
    return getattr(own, name) if holds else None


def check_spawn(budgets: Budgets, workflow: Workflow | None, *, depth: int, agents: int, children: int) -> None:
    """Raise BudgetExceededError if a team budget forbids a new agent. The figures already include that agent."""
    figures: tuple[tuple[TeamBudget, int, str], ...] = (
        ("depth", depth, "levels of sub-agents"),
        ("agents", agents, "live agents"),
        ("children", children, "live children per agent"),
    )
    for name, needed, words in figures:
        if (limit := team_limit(budgets, name, workflow)) is not None and needed > limit:
            # A default is raised for its workflow alone: in the settings it would begin to hold everywhere.
            workflow_id = None
            if workflow and (name in workflow.budgets or name not in budgets.model_fields_set):
                workflow_id = workflow.id
            raise BudgetExceededError(
                f"The {name} budget allows {limit} {words}.",
                advice=f"Work with the agents there are. {_WAY_OUT}",
                budget=name,
                needed=needed,
                workflow_id=workflow_id,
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
