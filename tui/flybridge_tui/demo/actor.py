"""A scripted agent. Its script is a function, and between any two steps it heeds the person."""

import json
import re
import subprocess
import threading
import uuid
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from flybridge.board.agents.agent_controls import REFUSALS
from flybridge.model.record import Document
from flybridge.model.wording import one_line
from flybridge_tui.demo.host import Host
from flybridge_tui.demo.scratch import write_file
from flybridge_tui.demo.shop import UNITTEST, Edit
from flybridge_tui.demo.stage import Stage

Script = Callable[["Actor"], str]  # it returns the agent's closing words

_STEP = 2  # in the story's seconds
_NO_DIALOG = {"message": "This scripted host has no dialog of its own, so it will ask again."}
_FROM_THE_PERSON = re.compile(
    r"^\[Flybridge\] \w+ (\d+) from the project's owner \(human\).*?: (\".*\")$", re.MULTILINE
)


class Result(NamedTuple):
    text: str = ""
    failed: bool = False


class OffScriptError(Exception):
    """The person has done something after which the script cannot go on. Its text is the agent's closing words."""


class Actor:
    def __init__(
        self, stage: Stage, parent: "Actor | None" = None, description: str = "", checkout: Path | None = None
    ) -> None:
        self.stage = stage
        self.host: Host = Host(stage, checkout or stage.root, parent.host if parent else None, description)
        self.in_a_hurry = False  # so that the board has a past when the dashboard opens
        self.has_heard = False  # from the person
        self._is_root = parent is None
        self._uses_the_board = False
        self._mail: deque[tuple[int, str]] = deque()
        self._last_file = ""

    # Turns

    def start(
        self, prompt: str, script: Script, again_if: Callable[["Actor"], object] = lambda _: False
    ) -> threading.Thread:
        """Play the script in a thread. A sub-agent has one turn; a session stays to answer messages and play again."""

        def live() -> None:
            self._listen(self.host.fire("SessionStart" if self._is_root else "SubagentStart"))
            self._turn(prompt, script)
            while self._is_root:
                self._sleep(until=lambda: again_if(self))
                if again_if(self):
                    self._turn("<task-notification>There is more to do.", script)

        return self.stage.start(live)

    def _turn(self, prompt: str, script: Script) -> None:
        if self._is_root:
            self._listen(self.host.fire("UserPromptSubmit", prompt=prompt))
        self.host.write_prompt(prompt)
        self._play(script)

    def _sleep(self, until: Callable[[], object]) -> None:
        """Wait between turns until the condition holds, or until a message has been answered."""
        if mail := self.host.sleep(until):
            self.host.fire("UserPromptSubmit", prompt=f"<task-notification>{mail}")
            self.host.attach(mail)
            self._take(mail)
            self._play(lambda _: "")

    def _play(self, script: Script) -> None:
        try:
            words = script(self)
            words = words or self._heed()
        except OffScriptError as error:
            words = str(error)
        else:
            self._heed()
        self.say(words)
        answer = self._listen(self.host.fire("Stop" if self._is_root else "SubagentStop", last_assistant_message=words))
        if answer.get("decision") == "block" or self._mail:  # the hook has held its finish back
            self._play(lambda _: words)

    def wait_until(self, condition: Callable[[], object]) -> None:
        """Wait within a turn. Mail reaches an agent only at a tool call, so it makes one when there is mail."""
        while not condition():
            board = self.stage.store.read()
            if board.inbox(board.agent(self.host.id).name):
                self.call("ListAgents", {})
            self.stage.rest(0.5)

    # Steps

    def say(self, text: str) -> None:
        self.host.write_answer({"type": "text", "text": text})

    def read(self, path: str) -> None:
        self.call("Read", {"file_path": str(self.host.checkout / path)})

    def edit(self, edit: Edit) -> None:
        file = self.host.checkout / edit.path

        def apply(_: str) -> Result:
            with self.stage.files:
                text = edit.applied_to(file.read_text(encoding="utf-8", errors="replace") if file.exists() else "")
                write_file(file, text)
            return Result() if edit.new in text else Result("Its place in the file is gone.", failed=True)

        texts = {"old_string": edit.old, "new_string": edit.new} if edit.old else {"content": edit.new}
        self._last_file = edit.path
        self.call("Edit" if edit.old else "Write", {"file_path": str(file), **texts}, apply)

    def run_tests(self, *modules: str) -> Result:
        """Really run these modules of the shop's tests, or all of them."""

        def run(_: str) -> Result:
            words = [*UNITTEST, *modules]
            ran = subprocess.run(
                words, cwd=self.host.checkout, stdin=subprocess.DEVNULL, capture_output=True, check=False
            )
            return Result(ran.stderr.decode(errors="replace"), failed=bool(ran.returncode))

        return self.call("Bash", {"command": " ".join(["python -m unittest", *modules])}, run)

    def board(self, tool: str, /, **arguments: object) -> Document:
        """Call a Flybridge tool. A script can deal with a failed check, but any other refusal ends it."""

        def ask(call: str) -> Result:
            reply = self.stage.server.call(tool, arguments, call)
            self._take(reply.mail)
            self.host.attach(reply.mail)
            return Result(reply.text, reply.refused)

        self._uses_the_board = True
        result = self.call(f"mcp__flybridge__{tool}", arguments, ask)
        body: Document = json.loads(result.text)
        if result.failed and body["code"] != "CHECK_FAILED":
            raise OffScriptError(f"My script ends here. {body['message']}")
        return body

    def spawn(self, description: str, prompt: str, script: Script) -> threading.Thread:
        self.call("Agent", {"description": description, "prompt": prompt, "run_in_background": True})
        return Actor(self.stage, self, description).start(prompt, script)

    def call(
        self, tool: str, arguments: Document, run: Callable[[str], Result] = lambda _: Result(), *, asks: bool = False
    ) -> Result:
        """Make one tool call, and try again after a pause or a redirect. With `asks` it needs permission."""
        while True:
            self.stage.rest(0 if self.in_a_hurry else _STEP)
            key = f"call_{uuid.uuid4().hex}"
            use = {"tool_name": tool, "tool_input": arguments, "tool_use_id": key}
            self.host.write_answer({"type": "tool_use", "id": key, "name": tool, "input": arguments})
            if refusal := self._listen(self.host.fire("PreToolUse", **use)).get("permissionDecisionReason"):
                self.host.write_result(key, refusal, refused=True)
                if refusal == REFUSALS["stopped"]:
                    raise OffScriptError("I was stopped. My edits stay as they are.")
                self._heed()
                continue
            decision = self.host.fire("PermissionRequest", **use).get("decision", _NO_DIALOG) if asks else {}
            denial = decision.get("message", "")
            result = Result(denial, failed=True) if denial else run(key)
            self.host.write_result(key, result.text, failed=result.failed, refused=bool(denial))
            self._listen(self.host.fire("PostToolBatch", tool_calls=[use | {"tool_response": result.text}]))
            self._heed()
            if decision is not _NO_DIALOG:
                return result
            self.stage.rest(10)

    # The person's messages

    def _listen(self, output: Document) -> Document:
        for place in ("additionalContext", "permissionDecisionReason", "reason"):
            self._take(output.get(place, ""))
        return output

    def _take(self, text: str) -> None:
        self._mail += [(int(number), json.loads(words)) for number, words in _FROM_THE_PERSON.findall(text)]

    def _heed(self) -> str:
        """Answer each message, and return the last answer."""
        answer = ""
        while self._mail:
            number, words = self._mail.popleft()
            self.has_heard = True
            path = self._last_file or "notes.py"
            answer = f"Got “{one_line(words, 80)}”. I follow a script, so I can only note that in {path}."
            if self._uses_the_board:
                self.board("send_message", to="human", text=answer, reply_to=number)
            else:
                self.say(answer)
            self.edit(Edit(path, f"\n# From the project's owner: {one_line(words)}\n"))
        return answer
