"""A scripted model behind the Anthropic, OpenAI and Gemini APIs. A word such as ROLE_A in a prompt picks the script."""

import itertools
import json
import re
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

_ids = itertools.count(1)
_THOUGHTS = 20  # of each answer's output tokens


class Use(NamedTuple):
    """A tool call."""

    name: str
    arguments: dict | str  # a string is a script
    namespace: str | None = None


class Refusal(NamedTuple):
    """An error of the API, as a turn."""

    status: int
    text: str


class Served(NamedTuple):
    """One request's tokens. No two requests have the same, so a total shows which were counted."""

    input: int
    output: int
    cache_read: int
    cache_write: int


class Model:
    """A script is a list of turns. A turn is a `Use`, a list of them, a closing text, or a function that gives one."""

    def __init__(self, scripts):
        self.scripts = scripts
        self.requests = defaultdict(list)  # by role
        self.served = defaultdict(list)  # by role; "" has the host's own errands
        self.failures = []
        self._turn = threading.Lock()

    def heard(self, role, text):
        """The numbers, from 0, of the role's requests that hold the text."""
        return [number for number, request in enumerate(self.requests[role]) if text in request]

    def total(self, role):
        return Served(*map(sum, zip(*self.served[role], strict=True)))

    def bill(self, request, *, writes_cache):
        number = next(_ids)
        served = Served(100 + number, 40 + 2 * number, 3000 + 3 * number, 200 + 5 * number if writes_cache else 0)
        self.served[_role_of(request)].append(served)
        return served

    def answer(self, request):
        if not (role := _role_of(request)):
            return "ok"  # the host's own errand, such as a title
        with self._turn:
            turns = self.scripts[role][len(self.requests[role]) :]
            self.requests[role].append(json.dumps(request, ensure_ascii=False))
        turn = turns[0] if turns else "done"
        try:
            turn = turn() if callable(turn) else turn
        except Exception as failure:
            self.failures.append(failure)
            return "failed"
        return [turn] if isinstance(turn, Use) else turn

    def serve(self, listener):
        server = ThreadingHTTPServer(listener.getsockname(), _Handler, bind_and_activate=False)
        server.socket.close()
        server.socket, server.model = listener, self
        threading.Thread(target=server.serve_forever, daemon=True).start()
        return server


def _role_of(request):
    conversation = request.get("messages") or request.get("input") or request.get("contents") or []
    role = re.search(r"ROLE_([A-Z]+)", json.dumps([entry for entry in conversation if _is_prompt(entry)]))
    has_tools = request.get("tools") or any(entry.get("type") == "additional_tools" for entry in conversation)
    return role[1] if role and has_tools else ""


def _is_prompt(entry):
    return entry.get("role") == "user" or entry.get("type") == "agent_message"


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        api = _APIS.get(re.split(r"[/:]", self.path.partition("?")[0])[-1])
        if api is None:
            self._send("application/json", json.dumps({"input_tokens": 10, "totalTokens": 10}))
            return
        model = self.server.model
        if isinstance(turn := model.answer(request), Refusal):
            error = {"type": "invalid_request_error", "code": turn.status, "message": turn.text}
            self._send("application/json", json.dumps({"type": "error", "error": error}), turn.status)
            return
        events = api(turn, model.bill(request, writes_cache=api is _anthropic))
        self._send("text/event-stream", "".join(map(_server_sent, events)))

    def _send(self, content_type, body, status=200):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_):
        pass


def _server_sent(event):
    return (f"event: {event['type']}\n" if "type" in event else "") + f"data: {json.dumps(event)}\n\n"


def _anthropic(turn, served):
    usage = {
        "input_tokens": served.input,
        "output_tokens": served.output,
        "cache_read_input_tokens": served.cache_read,
        "cache_creation_input_tokens": served.cache_write,
    }
    message = {"id": f"msg_{next(_ids)}", "type": "message", "role": "assistant", "model": "mock", "content": []}
    yield {"type": "message_start", "message": message | {"usage": usage | {"output_tokens": 1}}}
    if isinstance(turn, str):
        blocks = [({"type": "text", "text": ""}, {"type": "text_delta", "text": turn})]
    else:
        blocks = [
            (
                {"type": "tool_use", "id": f"toolu_{next(_ids)}", "name": use.name, "input": {}},
                {"type": "input_json_delta", "partial_json": json.dumps(use.arguments)},
            )
            for use in turn
        ]
    for index, (block, delta) in enumerate(blocks):
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    reason = "end_turn" if isinstance(turn, str) else "tool_use"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def _openai(turn, served):
    response = {"id": f"resp_{next(_ids)}"}
    yield {"type": "response.created", "response": response}
    if isinstance(turn, str):
        items = [{"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": turn}]}]
    else:
        items = map(_openai_call, turn)
    for item in items:
        yield {"type": "response.output_item.done", "item": item}
    usage = {
        "input_tokens": served.input + served.cache_read,
        "input_tokens_details": {"cached_tokens": served.cache_read},
        "output_tokens": served.output,
        "output_tokens_details": {"reasoning_tokens": _THOUGHTS},
        "total_tokens": sum(served),
    }
    yield {"type": "response.completed", "response": response | {"usage": usage}}


def _openai_call(use):
    call = {"call_id": f"call_{next(_ids)}", "name": use.name, "namespace": use.namespace}
    if isinstance(use.arguments, str):
        return call | {"type": "custom_tool_call", "input": use.arguments}
    return call | {"type": "function_call", "arguments": json.dumps(use.arguments)}


def _gemini(turn, served):
    if isinstance(turn, str):
        parts = [{"text": turn}]
    else:
        parts = [{"functionCall": {"name": use.name, "args": use.arguments}} for use in turn]
    usage = {
        "promptTokenCount": served.input + served.cache_read,
        "cachedContentTokenCount": served.cache_read,
        "candidatesTokenCount": served.output - _THOUGHTS,
        "thoughtsTokenCount": _THOUGHTS,
        "totalTokenCount": sum(served),
    }
    yield {
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}],
        "usageMetadata": usage,
    }


def _chat_completions(turn, served):
    if isinstance(turn, str):
        delta, reason = {"content": turn}, "stop"
    else:
        calls = [{"name": use.name, "arguments": json.dumps(use.arguments)} for use in turn]
        listed = [
            {"index": n, "id": f"call_{next(_ids)}", "type": "function", "function": c} for n, c in enumerate(calls)
        ]
        delta, reason = {"tool_calls": listed}, "tool_calls"
    choice = {"index": 0, "delta": {"role": "assistant"} | delta, "finish_reason": reason}
    usage = {
        "prompt_tokens": served.input + served.cache_read,
        "prompt_tokens_details": {"cached_tokens": served.cache_read},
        "completion_tokens": served.output,
        "total_tokens": sum(served),
    }
    chunk = {"id": f"chat_{next(_ids)}", "object": "chat.completion.chunk", "model": "mock"}
    yield chunk | {"choices": [choice], "usage": usage}


_APIS = {
    "completions": _chat_completions,
    "messages": _anthropic,
    "responses": _openai,
    "streamGenerateContent": _gemini,
}
