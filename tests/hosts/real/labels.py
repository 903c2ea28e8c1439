"""What each host's model is told about a message that comes by a hook. The manual's table is written from this."""

from typing import NamedTuple


class Label(NamedTuple):
    role: str  # of the entry in the model's request
    words: str  # that stand in it
    in_the_manual: str


_IN_A_RESULT = "In the tool's result, in `<hook_context>`"
_QUOTED = Label("user", "[Flybridge] Message", "As a user message that quotes you under Flybridge's heading")
WAYS = {"call": "By hook, after a tool call", "finish": "By hook, as its turn ends", "wake": "By hook, when idle"}
LABELS = {
    "claude": {
        "call": Label("system", "hook additional context", "As a hook's context"),
        "finish": Label("user", "no message, answer or approval", "As no message, answer or approval of yours"),
        "wake": Label("user", "NOT USER INPUT", "As not user input, and not consent"),
    },
    "codex": {
        "call": Label("developer", "[Flybridge] Message", "As a developer message"),
        "finish": Label("user", "<hook_prompt", "In `<hook_prompt>`"),
    },
    "gemini": {"call": Label("user", "<hook_context>", _IN_A_RESULT), "finish": _QUOTED},
    "opencode": {"call": Label("user", "<hook_context>", _IN_A_RESULT), "finish": _QUOTED, "wake": _QUOTED},
    "copilot": {
        "call": Label("tool", "guidance from postToolUse hooks", "In the tool's result, as a hook's guidance"),
        "finish": _QUOTED,
        "wake": _QUOTED,
    },
}
OWN_WAYS = {
    "claude": "Its pane in tmux",
    "codex": "Its queue",
    "gemini": "Its pane in tmux",
    "opencode": "Flybridge's plugin",
    "copilot": "Flybridge's extension, or else its pane in tmux",
}


def rows(hosts):
    """The manual's table, with a row for each host."""
    yield ["Host", "As your own message, through", *WAYS.values()]
    yield ["---"] * (len(WAYS) + 2)
    for host in hosts:
        labels = LABELS[host.name]
        cells = [labels[way].in_the_manual if way in labels else "It waits for the next prompt" for way in WAYS]
        yield [host.title.rpartition(" ")[0], OWN_WAYS[host.name], *cells]
