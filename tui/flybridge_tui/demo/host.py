"""The host's part for one scripted agent. Like Claude Code, it runs the hook at each step and writes a transcript."""

import json
import os
import subprocess
import sys
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from subprocess import PIPE

from flybridge.model.record import Document
from flybridge.store.location import UNATTENDED_VARIABLE
from flybridge_tui.demo.scratch import write_file
from flybridge_tui.demo.stage import Stage

_HOOK = (sys.executable, "-P", "-c", "from flybridge.hooks.hook import main; main()", "claude")
_GRACE_SECONDS = 1  # for a hook that may be running git when the demo ends


class Host:
    def __init__(self, stage: Stage, checkout: Path, parent: "Host | None" = None, description: str = "") -> None:
        self._stage = stage
        self.checkout = checkout
        self._context = 9_000
        self.id = str(uuid.uuid4())
        self._session: str = parent._session if parent else self.id
        self._transcript = own = stage.transcripts / f"{self._session}.jsonl"
        self._payload = {"session_id": self._session, "cwd": str(checkout), "transcript_path": str(own)}
        if parent:
            self._payload["agent_id"] = self.id
            self._transcript = own.with_suffix("") / "subagents" / f"agent-{self.id}.jsonl"
            write_file(self._transcript.with_suffix(".meta.json"), json.dumps({"description": description}))
        write_file(self._transcript, "")

    def fire(self, event: str, **fields: object) -> Document:
        """Run the hook. Its output comes back flat, and any mail in it goes into the transcript as well."""
        output: Document = json.loads(self._run(event, fields)[0] or "{}")
        output |= output.pop("hookSpecificOutput", {})
        self.attach(output.get("additionalContext") or output.get("reason", ""))
        return output

    def sleep(self, until: Callable[[], object]) -> str:
        """Wait between turns. Return the person's message, if that is what ended the wait."""
        return self._run("Stop", {}, "--wake", "86400", until=until)[1].decode()

    def _run(
        self, event: str, fields: Document, *options: str, until: Callable[[], object] = bool
    ) -> tuple[bytes, bytes]:
        self._stage.rest(0)
        # With no terminal of its own, a prompt waits for the dashboard.
        variables = os.environ | {"CLAUDE_PID": str(os.getpid()), UNATTENDED_VARIABLE: "1"}
        given: bytes | None = json.dumps(self._payload | {"hook_event_name": event} | fields).encode()
        with subprocess.Popen(
            [*_HOOK, *options],
            cwd=self.checkout,
            env=variables,
            start_new_session=True,
            stdin=PIPE,
            stdout=PIPE,
            stderr=PIPE,
        ) as hook:
            grace = 0 if options or event == "PermissionRequest" else _GRACE_SECONDS
            deadline = float("inf")
            while time.monotonic() < deadline:
                with suppress(subprocess.TimeoutExpired):
                    return hook.communicate(given, timeout=0.2)
                given = None
                if self._stage.closed.is_set() or until():
                    deadline = min(deadline, time.monotonic() + grace)
            hook.kill()
            return hook.communicate()

    def write_prompt(self, text: str) -> None:
        self._write("user", message={"role": "user", "content": text})

    def write_answer(self, block: Document) -> None:
        """Add one block of an answer to the transcript, with made-up tokens."""
        output = 40 + len(json.dumps(block)) // 3
        usage = {"input_tokens": 700, "output_tokens": output, "cache_read_input_tokens": self._context}
        self._context += 700 + output
        message = {"id": str(uuid.uuid4()), "model": "scripted", "content": [block], "usage": usage}
        self._write("assistant", message=message)

    def write_result(self, call: str, output: str, *, failed: bool = False, refused: bool = False) -> None:
        block = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed or refused}
        self._write("user", message={"content": [block]}, **({"toolDenialKind": "hook"} if refused else {}))

    def attach(self, text: str) -> None:
        if text:
            self._write("attachment", attachment={"type": "hook_additional_context", "content": [text]})

    def _write(self, kind: str, **fields: object) -> None:
        with self._transcript.open("a", encoding="utf-8") as file:
            print(json.dumps({"type": kind, "timestamp": datetime.now(UTC).isoformat(), **fields}), file=file)
