"""The hook with `--wake`, which waits beside an idle root agent and wakes it when the person writes to it."""

import sys
import time

from flybridge.hooks.hook_run import HookRun
from flybridge.store.live import signals

_WAKE = 2  # the exit code with which a hook hands its stderr to the agent


def wait_for_mail(run: HookRun, seconds: float) -> int:
    """Wait until urgent mail comes, the session ends or the next such hook takes over. Return the exit code."""
    if not (run.step.is_root and run.hooks.can_be_woken(run.step)):
        return 0
    board, agent = run.board, run.step.agent
    deadline = time.monotonic() + seconds * 0.99
    watch = signals.start_watch(board, agent)
    while signals.current_watch(board, agent) == watch and time.monotonic() < deadline:
        signal = signals.read_signal(board, agent)
        if signal and signal["presence"] == "ended":
            break
        if signal and signal["urgent"] and signal["presence"] != "active" and not signal["control"]:
            from flybridge.hooks import hook_handler

            if mail := hook_handler.waking_mail(board, run.step):
                sys.stderr.buffer.write(mail.encode())
                sys.stderr.flush()
                return _WAKE
            run.sleep(1)
        run.sleep(0.1)
    return 0
