"""Gemini CLI's input box."""

import os
import re

from flybridge.hosts.host_input import HAS_BACKGROUND_WORK, NOT_AT_ITS_INPUT, HostInputBox, NoWayInError, Screen
from flybridge.model.agent import Agent

_FIRST_ROW = re.compile(r" ?[>*](?: |$)")  # the sign is "*" in YOLO mode, and "!" in shell mode
_PLACEHOLDERS = ("Type your message or @path/to/file", "for INSERT mode", "for NORMAL mode")
_STATUS_ROWS = 4  # above the input


class GeminiInputBox(HostInputBox):
    def lines_in(self, screen: Screen, agent: Agent) -> list[str]:
        rows = [row.text for row in screen.rows[: screen.cursor_row + 1]]
        first = len(rows) - 1
        while first > 0 and not rows[first][:2].strip():
            first -= 1
        if not _FIRST_ROW.match(rows[first]):
            raise NoWayInError(NOT_AT_ITS_INPUT)
        status = "\n".join(rows[max(0, first - _STATUS_ROWS) : first])
        if "Background process" in status:
            raise NoWayInError(HAS_BACKGROUND_WORK)
        if "esc to cancel" in status:
            raise NoWayInError("it has gone back to work")
        lines = [rows[first][2:], *rows[first + 1 :]]
        if len(lines) == 1 and lines[0].rstrip(" .").endswith(_PLACEHOLDERS):
            return []
        if not "".join(lines).strip():  # so the cursor is on a draft's empty first line, or on an earlier prompt
            raise NoWayInError("its input holds a draft")
        return lines

    def escaped(self, line: str, folder: str) -> str:
        """Quote a line of nothing but paths too. Gemini CLI would attach those files, even for the reply "tests"."""

        def is_path(text: str) -> bool:
            return os.path.exists(os.path.join(folder, text.strip(" '\"").replace("\\ ", " ")))

        if line.strip() and (is_path(line) or all(map(is_path, line.split()))):
            line = f"`{line}`"
        return super().escaped(line, folder)


INPUT_BOX = GeminiInputBox()
