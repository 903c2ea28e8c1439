"""Transcripts in each host's own form, as its real program writes them, less the fields that no reader looks at."""

import itertools
import json
import time
from datetime import UTC, datetime

from flybridge.model.message import render

_ids = itertools.count(1)


class Transcript:
    """Every request has 10 tokens of input and 5 of output, and reads `cached` ones."""

    def __init__(self, path, model, clock=time.time):
        self.path, self.model, self._clock = path, model, clock
        path.parent.mkdir(parents=True, exist_ok=True)
        self.begin()

    def begin(self):
        self.path.touch()

    def add(self, **line):
        line["timestamp"] = datetime.fromtimestamp(self._clock(), UTC).isoformat()
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(line, separators=(",", ":"), ensure_ascii=False) + "\n")


class Claude(Transcript):
    def prompt(self, text):
        self.add(type="user", message={"role": "user", "content": text})

    def _answer(self, block, cached):
        """The first line is written while the answer streams."""
        message = {"id": f"msg_{next(_ids)}", "model": self.model}
        for content, output in (({"type": "thinking", "thinking": ""}, 1), (block, 5)):
            usage = {"input_tokens": 10, "output_tokens": output, "cache_read_input_tokens": cached}
            self.add(type="assistant", message=message | {"content": [content], "usage": usage})

    def say(self, text, cached=100):
        self._answer({"type": "text", "text": text}, cached)

    def use(self, tool, output="", *, failed=False, **arguments):
        self.end(self.call(tool, **arguments), output, failed=failed)

    def call(self, tool, cached=100, **arguments):
        key = f"toolu_{next(_ids)}"
        self._answer({"type": "tool_use", "id": key, "name": tool, "input": arguments}, cached)
        return key

    def end(self, key, output="", *, failed=False):
        result = {"type": "tool_result", "tool_use_id": key, "content": output, "is_error": failed}
        self.add(type="user", message={"role": "user", "content": [result]})

    def run(self, command, output="", *, failed=False):
        self.use("Bash", output, failed=failed, command=command, description=f"Try {next(_ids)}")

    def hear(self, message):
        self.add(type="attachment", attachment={"type": "hook_additional_context", "content": [render([message])]})

    def compact(self):
        self.add(type="system", subtype="compact_boundary")
        self.add(type="user", isCompactSummary=True, message={"content": "This session is being continued"})

    def fail(self, text):
        message = {"id": "x", "model": "<synthetic>", "content": [{"type": "text", "text": text}]}
        self.add(type="assistant", isApiErrorMessage=True, message=message)

    def interrupt(self):
        self.prompt([{"type": "text", "text": "[Request interrupted by user]"}])


class Codex(Transcript):
    def begin(self):
        self.total = dict.fromkeys(("input_tokens", "cached_input_tokens", "output_tokens"), 0)
        self.add(type="session_meta", payload={"id": "thread"})
        self.add(type="turn_context", payload={"model": self.model})

    def _event(self, type, **payload):
        self.add(type="event_msg", payload={"type": type} | payload)

    def _spend(self, cached):
        last = {"input_tokens": 10 + cached, "cached_input_tokens": cached, "output_tokens": 5}
        self.total = {key: self.total[key] + last[key] for key in last}
        for _ in range(2):
            info = {"total_token_usage": self.total, "last_token_usage": last, "model_context_window": 1000}
            self._event("token_count", info=info)

    def prompt(self, text):
        self._event("item_completed", item={"type": "UserMessage", "content": [{"type": "text", "text": text}]})

    def say(self, text, cached=100):
        self._event("item_completed", item={"type": "AgentMessage", "content": [{"type": "Text", "text": text}]})
        self._spend(cached)

    def run(self, command, output="", *, failed=False):
        key, arguments = f"call_{next(_ids)}", json.dumps({"cmd": command})
        made = {"type": "function_call", "name": "exec_command", "arguments": arguments, "call_id": key}
        self.add(type="response_item", payload=made)
        item = {"type": "CommandExecution", "id": key, "command": ["/bin/bash", "-lc", command]}
        ending = {"status": "failed" if failed else "completed", "exit_code": int(failed), "aggregated_output": output}
        self._event("item_completed", item=item | ending)
        self.add(type="response_item", payload={"type": "function_call_output", "call_id": key, "output": output})
        self._spend(100)

    def compact(self):
        self.add(type="compacted", payload={"message": "Another language model started"})

    def fail(self, text):
        self._event("task_complete", error={"message": text})

    def interrupt(self):
        self._event("turn_aborted", reason="interrupted")


class Gemini(Transcript):
    def _answer(self, text, cached):
        tokens = {"input": 10 + cached, "output": 3, "cached": cached, "thoughts": 2}
        message = {"id": f"m{next(_ids)}", "type": "gemini", "content": text, "tokens": tokens, "model": self.model}
        self.add(**message)
        return message

    def prompt(self, text):
        self.add(id=f"m{next(_ids)}", type="user", content=[{"text": text}])

    def say(self, text, cached=100):
        self._answer(text, cached)

    def run(self, command, output="", *, failed=False):
        message = self._answer("", 100)
        made = {"id": f"call_{next(_ids)}", "name": "run_shell_command", "args": {"command": command}}
        told = f"Output: {output}\n" + "Exit Code: 1\n" * failed + f"Process Group PGID: {next(_ids)}"
        result = [{"functionResponse": {"response": {"output": told}}}]
        self.add(**message, toolCalls=[made | {"status": "scheduled"}])
        self.add(**message, toolCalls=[made | {"status": "success", "result": result}])

    def compact(self):
        self.prompt("<state_snapshot>so far</state_snapshot>")
        self.add(id=f"m{next(_ids)}", type="gemini", content="An old answer, added again.")

    def fail(self, text):
        self.add(id=f"m{next(_ids)}", type="error", content=text)

    def interrupt(self):
        self.add(id=f"m{next(_ids)}", type="info", content="Request cancelled.")


FORMS = {"claude": Claude, "codex": Codex, "gemini": Gemini}
