"""The kinds of item in the person's queue: one row for each, with its order, its wording and its keys.

The dashboard, `flybridge status` and the notifications all read this table. An item needs the person if something is
blocked or wrong, and then it rings the bell. A turn that merely ended is only ready to review, and is counted apart.
"""

from collections.abc import Mapping
from enum import IntEnum
from typing import Literal, NamedTuple

from flybridge.model.alert import AlertKind
from flybridge.model.waits import Reach, WaitKind

MessageKind = Literal["question", "message"]
TaskKind = Literal["review", "merge"]
KindName = MessageKind | TaskKind | WaitKind | AlertKind

# The type of record that an item stands for. It decides what the item's id means, how the item is dismissed, and the
# form of its line in `flybridge status`. A wait is an agent that waits for the person in its host.
Source = Literal["message", "task", "wait", "alert"]

# What a key does to an item, as the queue's footer names it. The dashboard carries out a `Verb` in
# `intents/queue_keys.py`, and a `PromptVerb` in `intents/prompt_keys.py`.
Verb = Literal[
    "answer", "approve", "confirm", "discard", "dismiss", "look", "merge", "message", "raise", "reject", "release",
    "restore", "review", "run", "terminal",
]  # fmt: skip
PromptVerb = Literal["allow", "approve", "decline", "deny", "return", "write"]

# The keys that allow a call and give its host's "always allow". Neither is a key that steers an agent on the board.
GRANT_KEYS: Mapping[Reach, str] = {"session": "A", "project": "F"}

LABEL_CELLS = 13  # the width of the queue's first column, with the space that follows the label


class Urgency(IntEnum):
    """The queue's order. The lowest number comes first."""

    AGENT_BLOCKED = 0
    DECISION = 1
    NOTICE = 2
    READY_TO_REVIEW = 3


class Kind(NamedTuple):
    source: Source
    urgency: Urgency
    label: str  # in the queue and the digest
    agents_label: str  # beside the agent's name, at the top of the Agents panel
    keys: Mapping[str, Verb]  # in the order of the queue's footer
    phrase: str = ""  # follows the agent's name: "api needs permission". Without one, a notification names no agent
    prompt_keys: Mapping[str, PromptVerb] = {}  # replace `keys` while this dashboard can answer the host's prompt
    shows_diff: bool = False  # the task's diff is shown below the queue
    shows_checks: bool = False  # the results of the task's checks are shown below the item's text
    noted_on_agent_page: bool = True  # False if the page shows the item's text anyway


_ANSWER_KEYS: Mapping[str, Verb] = {"enter": "answer", "d": "dismiss"}
_ALERT_KEYS: Mapping[str, Verb] = {"enter": "look", "m": "message", "d": "dismiss"}
_PROMPT_IN_HOST_KEYS: Mapping[str, Verb] = {"T": "terminal", "m": "message", "d": "dismiss"}
_TURN_ENDED_KEYS: Mapping[str, Verb] = {"enter": "answer", "r": "review", "T": "terminal", "d": "dismiss"}

KINDS: Mapping[KindName, Kind] = {
    # An agent asked the person a question through the board.
    "question": Kind(
        source="message",
        urgency=Urgency.AGENT_BLOCKED,
        label="question",
        agents_label="question",
        keys=_ANSWER_KEYS,
        phrase="asks",
    ),
    # Any other unread message to the person.
    "message": Kind(
        source="message",
        urgency=Urgency.NOTICE,
        label="message",
        agents_label="message",
        keys=_ANSWER_KEYS,
        noted_on_agent_page=False,
    ),
    # A finished task waits for the person's verdict.
    "review": Kind(
        source="task",
        urgency=Urgency.DECISION,
        label="review",
        agents_label="review",
        keys={"a": "approve", "x": "reject", "enter": "look", "m": "message"},
        phrase="has work to review",
        shows_diff=True,
        shows_checks=True,
    ),
    # A completed task's worktree waits to be merged.
    "merge": Kind(
        source="task",
        urgency=Urgency.DECISION,
        label="merge",
        agents_label="merge",
        keys={"a": "merge", "x": "discard", "enter": "look"},
        phrase="has work to merge",
        shows_diff=True,
        shows_checks=True,
    ),
    # A host asks for permission to run a tool.
    "permission": Kind(
        source="wait",
        urgency=Urgency.AGENT_BLOCKED,
        label="permission",
        agents_label="permission",
        keys=_PROMPT_IN_HOST_KEYS,
        phrase="needs permission",
        prompt_keys={"a": "allow", "x": "deny"},
    ),
    # An agent asked a question with its host's own tool.
    "host_question": Kind(
        source="wait",
        urgency=Urgency.AGENT_BLOCKED,
        label="question",
        agents_label="question",
        keys=_PROMPT_IN_HOST_KEYS,
        phrase="asks",
        prompt_keys={"enter": "write", "x": "decline"},
    ),
    # A host asks for approval of an agent's plan.
    "plan": Kind(
        source="wait",
        urgency=Urgency.AGENT_BLOCKED,
        label="plan",
        agents_label="plan",
        keys=_PROMPT_IN_HOST_KEYS,
        phrase="has a plan",
        prompt_keys={"a": "approve", "x": "return"},
    ),
    # An agent ended its turn with a question.
    "closing_question": Kind(
        source="wait",
        urgency=Urgency.AGENT_BLOCKED,
        label="question",
        agents_label="question",
        keys=_TURN_ENDED_KEYS,
        phrase="asks",
    ),
    # An agent ended its turn, and asks for nothing.
    "reply": Kind(
        source="wait",
        urgency=Urgency.READY_TO_REVIEW,
        label="finished",
        agents_label="finished",
        keys=_TURN_ENDED_KEYS,
        phrase="finished its turn",
        noted_on_agent_page=False,
    ),
    # An agent's turn ended with an error, such as a rate limit.
    "failure": Kind(
        source="wait",
        urgency=Urgency.AGENT_BLOCKED,
        label="failure",
        agents_label="failed",
        keys=_TURN_ENDED_KEYS,
        phrase="failed",
    ),
    # A budget refused an agent's call, or the start of an agent.
    "budget": Kind(
        source="alert",
        urgency=Urgency.DECISION,
        label="budget",
        agents_label="budget",
        keys={"a": "raise", "m": "message", "d": "dismiss"},
    ),
    # An edit to a task's file or to the settings takes effect only when the person confirms it.
    "gate": Kind(
        source="alert",
        urgency=Urgency.DECISION,
        label="held edit",
        agents_label="gate",
        keys={"a": "confirm", "d": "dismiss"},
        shows_diff=True,
        shows_checks=True,
    ),
    # An agent's call removed whole uncommitted changes of others.
    "wipe": Kind(
        source="alert",
        urgency=Urgency.DECISION,
        label="wiped work",
        agents_label="wiped work",
        keys={"a": "restore", "m": "message", "d": "dismiss"},
    ),
    # A task's check failed, or may not run before `flybridge trust`.
    "check": Kind(
        source="alert",
        urgency=Urgency.NOTICE,
        label="failed check",
        agents_label="failed check",
        keys=_ALERT_KEYS,
        shows_diff=True,
        shows_checks=True,
    ),
    # A task's lines, or an ignored file that it wrote, hold a secret.
    "secret": Kind(
        source="alert",
        urgency=Urgency.NOTICE,
        label="secret",
        agents_label="secret",
        keys=_ALERT_KEYS,
    ),
    # An agent committed or pushed past the repository's git hooks.
    "hook_bypassed": Kind(
        source="alert",
        urgency=Urgency.NOTICE,
        label="hook bypass",
        agents_label="hook bypass",
        keys=_ALERT_KEYS,
        shows_diff=True,
    ),
    # An agent's closing words say that the tests pass, and its runs say that they fail.
    "claim_contradicted": Kind(
        source="alert",
        urgency=Urgency.NOTICE,
        label="false claim",
        agents_label="false claim",
        keys=_ALERT_KEYS,
        shows_diff=True,
    ),
    # A task changed files outside its areas.
    "scope": Kind(
        source="alert",
        urgency=Urgency.NOTICE,
        label="scope",
        agents_label="scope",
        keys=_ALERT_KEYS,
        shows_diff=True,
    ),
    # Two tasks changed the same file.
    "collision": Kind(
        source="alert",
        urgency=Urgency.NOTICE,
        label="collision",
        agents_label="collision",
        keys=_ALERT_KEYS,
        shows_diff=True,
    ),
    # An agent's transcript shows that it makes no progress.
    "stuck": Kind(
        source="alert",
        urgency=Urgency.NOTICE,
        label="stuck agent",
        agents_label="stuck",
        keys=_ALERT_KEYS,
    ),
    # An agent went silent while it held a task, or a removed task left its worktree behind.
    "stale": Kind(
        source="alert",
        urgency=Urgency.NOTICE,
        label="stale agent",
        agents_label="stale",
        keys={"a": "release", "enter": "look", "d": "dismiss"},
    ),
    # An agent that Flybridge started, or the scheduler that starts them, cannot go on.
    "run": Kind(
        source="alert",
        urgency=Urgency.NOTICE,
        label="run",
        agents_label="run",
        keys={"a": "run", "enter": "look", "T": "terminal", "d": "dismiss"},
    ),
    # A file of the board is damaged, or was edited in a way that cannot be taken in.
    "damaged": Kind(
        source="alert",
        urgency=Urgency.NOTICE,
        label="damaged file",
        agents_label="damaged",
        keys={"d": "dismiss"},
    ),
}
