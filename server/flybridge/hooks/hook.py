"""`flybridge-hook HOST [--event E] [--board PATH] [--hold SECONDS] [--wake SECONDS]`: stdin to stdout.

`--context any` says that the host has no limit on this hook's context. `--own-words yes` says that a waking hook's
caller can send a text as the user's own message.

It runs around every tool call of every agent. So it reads the agent's signal, notes the call and exits; only when the
signal shows work does it load the board. Whatever goes wrong, it exits 0 in silence.
"""

from __future__ import annotations

import gc
import json
import os
import sys
import time

from flybridge import stored_paths
from flybridge.hooks import answers, board_guard, repeats
from flybridge.hooks.hook_run import HookRun
from flybridge.hosts import registry
from flybridge.hosts.step import Answer
from flybridge.store import location

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flybridge.hosts.step import Json


class UnknownPayloadError(ValueError):
    def __init__(self, host: str, detail: str) -> None:
        super().__init__(f"{host} sent a payload in a form that Flybridge does not know ({detail}). Upgrade Flybridge.")


def main() -> None:
    gc.disable()  # this process is too short-lived to gain from collecting, or from tidying up at its end
    if "--help" in sys.argv or os.isatty(0):
        print(__doc__)
        return
    host = sys.argv[1] if len(sys.argv) > 1 else ""
    options = dict(zip(sys.argv[2::2], sys.argv[3::2], strict=False))
    payload: Json = {}
    exit_code = 0
    try:
        payload = {**json.loads(sys.stdin.buffer.read())}  # raises for anything but an object
        if run := _run_for(host, payload, options):
            exit_code = handle(run, options)
    except KeyboardInterrupt:
        pass  # meant for the host
    except Exception as error:
        _record_failure(host, options, payload, error)
    os._exit(exit_code)


def handle(run: HookRun, options: dict[str, str]) -> int:
    """Do what the run's step calls for, print the output for the host, and return the exit code."""
    step = run.step
    if "--wake" in options:
        from flybridge.hooks import waker

        return waker.wait_for_mail(run, float(options["--wake"]), takes_own_words="--own-words" in options)
    step.has_ample_room = options.get("--context") == "any"
    if step.moment == "before" and step.agent and not step.call:
        run.record_failure(UnknownPayloadError(run.hooks.host.title, "a tool call names no tool"))
    if step.moment == "before" and step.call and (refusal := board_guard.refusal_of(step.call, run.board)):
        run.say(run.hooks.output(step, Answer(refusal=refusal)))
        return 0
    # A hook that times out lets the call run. So ours gives up a little earlier, and refuses a paused agent's call.
    hold_seconds = float(options.get("--hold") or run.hooks.timeout_seconds * 0.9)
    deadline = time.monotonic() + hold_seconds - (time.time() - step.time)
    if step.request:
        from flybridge.hooks import request_relay

        if request_relay.relay(run, step.request, deadline):
            return 0
    run.say(run.hooks.output(step, answers.answer_step(run, deadline)))
    return 0


def _run_for(host: str, payload: Json, options: dict[str, str]) -> HookRun | None:
    """Return the run for a payload, or None if there is no board or the payload is of no interest."""
    hooks = registry.hooks_of(host)
    if hooks is None:
        if host not in registry.names():
            raise LookupError(f"There is no host '{host}'.")
        return None
    board = _find_board(options, os.environ.get(hooks.project_variable), payload.get("cwd"))
    if not board or repeats.is_second_run(hooks, board, payload, options.get("--event", "")):
        return None
    try:
        step = hooks.read(payload, board, options.get("--event", ""))
    except (LookupError, TypeError, AttributeError) as error:
        raise UnknownPayloadError(hooks.host.title, repr(error)) from error
    if step is None:
        return None
    return HookRun(hooks, board, step)


def _find_board(options: dict[str, str], *folders: object) -> str | None:
    """Return the board that is named, or else the first one in the project of one of these folders or of our own."""
    if named := options.get("--board") or location.named_board():
        board = os.path.abspath(os.path.expanduser(named))
        return board if _is_board(board) else None
    for folder in (*folders, os.curdir):
        if not isinstance(folder, str):
            continue
        root = location.project_root(folder)
        board = os.path.join(root, stored_paths.BOARD)
        if not location.is_no_project(root) and _is_board(board):
            return board
    return None


def _is_board(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, stored_paths.HEADER))


def _record_failure(host: str, options: dict[str, str], payload: Json, error: Exception) -> None:
    try:
        from flybridge.hooks import failures

        if board := _find_board(options, payload.get("cwd")):
            failures.record(board, host, error)
    except Exception:
        return  # there is nobody left to tell
