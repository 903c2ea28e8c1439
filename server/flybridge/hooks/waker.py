"""The hook with `--wake`, which waits beside an idle root agent and wakes it when the person writes to it."""

import sys
import time

from flybridge.hooks.hook_run import HookRun
from flybridge.store.live import signals

_WAKE = 2  # the exit code with which a hook hands its stderr to the agent
_OWN_WORDS = 3  # the one with which it hands its stderr to our plugin, to be sent as the user's message
_BOARD_SECONDS = 1  # between two looks at the board that find no mail to hand over


def wait_for_mail(run: HookRun, seconds: float, *, takes_own_words: bool) -> int:
    """Wait until urgent mail comes, the session ends or the next such hook takes over. Return the exit code."""
    if not (run.step.comes_to_rest and run.hooks.can_be_woken(run.step)):
        return 0
    board, agent = run.board, run.step.agent
    deadline, next_look = time.monotonic() + seconds * 0.99, 0.0
    watch = signals.start_watch(board, agent)
    while signals.current_watch(board, agent) == watch and time.monotonic() < deadline:
        signal = signals.read_signal(board, agent)
        if signal and signal["presence"] == "ended":
            break
        if signal and signal["urgent"] and signal["presence"] != "active" and not signal["control"]:
            from flybridge.hooks import hook_handler
            from flybridge.hosts import left_words

            if takes_own_words and (words := left_words.take(agent, time.time())):
                return _hand_over(words, _OWN_WORDS)
            if time.monotonic() > next_look:
                if mail := hook_handler.waking_mail(run.hooks, board, run.step):
                    return _hand_over(mail, _WAKE)
                next_look = time.monotonic() + _BOARD_SECONDS
        run.sleep(0.1)
    return 0


def _hand_over(text: str, exit_code: int) -> int:
    sys.stderr.buffer.write(text.encode())
    sys.stderr.flush()
    return exit_code
