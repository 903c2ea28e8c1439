"""The other held requests that a key on the request in hand would answer too."""

from collections.abc import Iterable
from typing import NamedTuple

from flybridge.model.waits import Reach, Request
from flybridge.prompts import companions
from flybridge_tui.dashboard.state.host_waits import HostWait


class Companion(NamedTuple):
    agent: str  # its name
    request: Request
    is_same: bool  # it is the very same request, so every allow and denial answers it
    covered_at: tuple[Reach, ...] = ()  # otherwise, the reaches of the grants that cover it


def companions_of(request: Request, waiting: Iterable[HostWait]) -> tuple[Companion, ...]:
    """Return the companions of a request among those that this dashboard holds, oldest first."""
    found = []
    for one in sorted(waiting, key=lambda one: one.wait.id):
        other = one.request
        if not (one.is_held and other) or other.id == request.id:
            continue
        if companions.is_same(request, other):
            found.append(Companion(one.agent.name, other, is_same=True))
        elif reaches := [grant.reach for grant in request.grants if companions.is_covered(request, grant, other)]:
            found.append(Companion(one.agent.name, other, is_same=False, covered_at=tuple(reaches)))
    return tuple(found)


def answered_with(all_companions: Iterable[Companion], reach: Reach | None) -> tuple[Companion, ...]:
    """Return those that a decision answers. `reach` is that of its grant, if it gives one."""
    return tuple(one for one in all_companions if one.is_same or reach in one.covered_at)
