"""When a host's own figure for a session is better than the sum of its requests.

The figure covers the session's sub-agents, and also requests that no transcript has, such as those for titles and
summaries. It only ever raises a cost: a lower one covers less than the transcripts do, such as the last of two resumes.
"""

from typing import NamedTuple

from flybridge.model.effort import Effort


class SessionBill(NamedTuple):
    dollars: float
    is_current: bool  # nothing was spent after it


def with_bill(own: Effort, bill: SessionBill, sub_agents: Effort | None) -> Effort:
    """Return a session's own effort with whatever of the host's figure its sub-agents do not account for."""
    sub_agents = sub_agents or Effort()
    rest = bill.dollars - sub_agents.known_cost
    if not bill.is_current:
        if rest > own.known_cost:
            return own.costing(rest, is_whole=False)
        return own
    requests = own.known_cost - own.unexplained_cost
    unexplained = 0.0
    # Where a model has no price, the difference is mostly that model's, and must not count again once it gets one.
    if own.cost is not None and (sub_agents.cost is not None or not sub_agents.tokens):
        unexplained = round(max(0, rest - requests), 6)
    billed = own.model_copy(update={"unexplained_cost": unexplained, "session_cost": bill.dollars})
    return billed.costing(max(requests, rest), is_whole=own.cost is not None or rest >= requests)
