"""Claude Code's input box."""

from flybridge.hosts.host_input import (
    HAS_BACKGROUND_WORK,
    NOT_AT_ITS_INPUT,
    HostInputBox,
    NoWayInError,
    Row,
    Screen,
    box_between_rules,
)
from flybridge.hosts.host_status import status_of
from flybridge.model.agent import Agent

_PROMPT_SIGN = "❯"  # it is "!" in shell mode
_NEW_SESSION = "a task for a new session"  # the placeholder in the list of sessions, whose box looks the same


class ClaudeInputBox(HostInputBox):
    def lines_in(self, screen: Screen, agent: Agent) -> list[str]:
        _check_status(agent)
        top_rule, rows = box_between_rules(screen)
        if " @" in top_rule:
            raise NoWayInError("its pane shows one of its sub-agents, which would get the text")
        is_scrolled = "↑" in top_rule
        if not (is_scrolled or rows[0].text.startswith(_PROMPT_SIGN)) or _is_list_of_sessions(rows[0]):
            raise NoWayInError(NOT_AT_ITS_INPUT)
        if len(rows) == 1 and _is_placeholder(rows[0]):
            return []
        return [row.text[2:] for row in rows]


def _check_status(agent: Agent) -> None:
    status = status_of(agent)
    if status is None:
        raise NoWayInError("Claude Code does not say that it is idle")
    if status.state == "waiting":
        raise NoWayInError("a dialog is open in it")
    if status.state != "idle":
        raise NoWayInError("it has gone back to work")
    if status.has_background_work:
        raise NoWayInError(HAS_BACKGROUND_WORK)


def _is_placeholder(row: Row) -> bool:
    """True if the row holds only a hint or a suggestion. Those are dim, but for the first letter, under the cursor."""
    text, bright = row.text[2:].strip(), row.bright[1:].strip()
    return bright != text and bright in ("", text[:1])


def _is_list_of_sessions(row: Row) -> bool:
    return _is_placeholder(row) and _NEW_SESSION in row.text


INPUT_BOX = ClaudeInputBox()
