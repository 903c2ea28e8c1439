"""Copilot CLI's input box, for a session without our extension."""

import re

from flybridge.hosts.copilot import sessions
from flybridge.hosts.host_input import (
    HAS_BACKGROUND_WORK,
    NOT_AT_ITS_INPUT,
    HostInputBox,
    NoWayInError,
    Screen,
    box_between_rules,
    with_quoted_images,
)
from flybridge.model.agent import Agent

_PROMPT_SIGN = "❯"  # it is "!" in shell mode
_MENTION = re.compile(r"\S*@\S*[^\s`](?!\S)")


class CopilotInputBox(HostInputBox):
    def lines_in(self, screen: Screen, agent: Agent) -> list[str]:
        if agent.process is None or sessions.open_in(agent.process.pid) != [agent.host_id]:
            raise NoWayInError("its pane may show another of Copilot CLI's sessions")
        _, rows = box_between_rules(screen)
        if not (screen.shows_cursor and rows[0].text.startswith(_PROMPT_SIGN)):
            raise NoWayInError(NOT_AT_ITS_INPUT)
        footer = screen.text_below_cursor()
        if "Waiting for background" in footer:
            raise NoWayInError(HAS_BACKGROUND_WORK)
        if "esc interrupt" in footer:
            raise NoWayInError("it has gone back to work")
        return [row.text[2:] for row in rows]

    def escaped(self, line: str, folder: str) -> str:
        """Put each word with an `@` in backticks. A backslash does not keep Copilot CLI from attaching the file."""
        return with_quoted_images(_MENTION.sub(r"`\g<0>`", line))


INPUT_BOX = CopilotInputBox()
