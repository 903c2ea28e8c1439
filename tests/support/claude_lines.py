"""A transcript as Claude Code writes it, a line at a time."""

import itertools
import json
import time
from datetime import UTC, datetime

from flybridge.model.message import render

USAGE = {
    "input_tokens": 20,
    "output_tokens": 300,
    "cache_read_input_tokens": 80_000,
    "cache_creation_input_tokens": 900,
}


class Transcript:
    def __init__(self, path, clock=time.time, model="claude-unpriced"):
        self.path, self._clock, self._model, self._ids = path, clock, model, itertools.count()
        path.parent.mkdir(parents=True, exist_ok=True)

    def add(self, later=0, **line):
        stamp = datetime.fromtimestamp(self._clock() + later, UTC).isoformat()
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(line | {"timestamp": stamp}, separators=(",", ":")) + "\n")

    def prompt(self, text):
        self.add(type="user", message={"content": text})

    def hear(self, message):
        self.add(type="attachment", attachment={"type": "hook_additional_context", "content": [render([message])]})

    def say(self, text):
        self._answer({"type": "text", "text": text})

    def begin(self, tool, **arguments):
        call_id = f"toolu_{next(self._ids)}"
        self._answer({"type": "tool_use", "id": call_id, "name": tool, "input": arguments})
        return call_id

    def end(self, call_id, output="", *, failed=False, takes=0):
        result = {"type": "tool_result", "tool_use_id": call_id, "content": output, "is_error": failed}
        self.add(takes, type="user", message={"content": [result]})

    def call(self, tool, output="", *, failed=False, takes=0, **arguments):
        self.end(self.begin(tool, **arguments), output, failed=failed, takes=takes)

    def _answer(self, block):
        message = {"id": f"msg_{next(self._ids)}", "model": self._model, "usage": USAGE, "content": [block]}
        self.add(type="assistant", message=message)
