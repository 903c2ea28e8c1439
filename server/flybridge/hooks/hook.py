"""`flybridge-hook HOST [--event E] [--board PATH] [--hold SECONDS] [--wake SECONDS]`: stdin to stdout.

It runs around every tool call of every agent. So it reads the agent's signal, notes the call and exits; only when the
signal shows work does it load the board. Whatever goes wrong, it exits 0 in silence.
"""

from __future__ import annotations

import gc
import json
import os
import re
import sys
import time

from flybridge import stored_paths
from flybridge.authorship import call_events, calls
from flybridge.hooks import board_guard
from flybridge.hosts.host import Host, load
from flybridge.hosts.step import Answer, Ask, Step, Verdict
from flybridge.store import location
from flybridge.store.live import activity, signals

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from flybridge.hosts.step import Json, Use

_WAKE = 2  # the exit code with which a waking hook hands its stderr to the agent
_PULSE_SECONDS = 1
_DESK_SECONDS = 0.2  # between looks for a dashboard


def main() -> None:
    gc.disable()  # this process is too short-lived to gain from collecting, or from tidying up at its end
    if "--help" in sys.argv or os.isatty(0):
        print(__doc__)
        return
    name, options = "".join(sys.argv[1:2]), dict(zip(sys.argv[2::2], sys.argv[3::2], strict=False))
    payload: Json = {}
    exit_code = 0
    try:
        given = json.loads(sys.stdin.buffer.read())
        host, payload = load(name), {**given}
        board = _find_board(options, os.environ.get(host.project_variable), payload.get("cwd"))
        if board and (step := host.read(payload, board, options.get("--event", ""))):
            exit_code = Hook(host, board, step).run(options)
    except KeyboardInterrupt:
        pass  # meant for the host
    except Exception as error:
        _leave_fault(name, options, payload, error)
    os._exit(exit_code)


class Hook:
    def __init__(self, host: Host, board: str, step: Step) -> None:
        self._host = host
        self._board = board
        self._step = step

    def run(self, options: dict[str, str]) -> int:
        if "--wake" in options:
            return self._wake(float(options["--wake"]))
        use = self._step.use if self._step.moment == "before" else None
        if use and (refusal := board_guard.refusal_of(use, self._board)):
            _say(self._host.output(self._step, Answer(refusal=refusal)))
            return 0
        # A hook that times out lets the call run, so a pause refuses it a little earlier.
        hold = float(options.get("--hold") or self._host.hook_timeout_seconds * 0.9)
        if self._step.ask and self._is_dealt_with(self._step.ask, hold):
            return 0
        hold -= time.time() - self._step.time
        answer = self._answer(hold) if self._step.agent else self._answer_for_suspects(hold)
        _say(self._host.output(self._step, answer))
        return 0

    def _is_dealt_with(self, ask: Ask, hold: float) -> bool:
        """A prompt goes to the dashboards before the board is loaded, which would delay it."""
        from flybridge.prompts import prompt_client

        step = self._step
        if step.moment == "before":
            self._hold([step.agent], hold)
            signal, hold = signals.read_signal(self._board, step.agent), hold - (time.time() - step.time)
            if signal and (signal["control"] or signal["redirect"]):
                step.ask = None  # the call is refused
                return False
        board, agent = self._board, step.agent
        key = step.use.key if step.use and step.moment == "ask" else ""
        if key:
            self._follow(lambda: call_events.asked(board, agent, key, is_held=ask.hides_dialog))

        def apply(verdict: Verdict) -> None:
            if key and verdict.allows:
                self._follow(lambda: call_events.allowed(board, agent, key))
            _say(self._host.decision(step, ask, verdict))
            if key and not verdict.allows:  # not every host has an event for a call that is refused
                self._follow(lambda: call_events.denied(board, agent, key))

        ask.is_patient = location.UNATTENDED_VARIABLE in os.environ and not ask.why_unanswerable
        deadline = time.monotonic() + hold
        outcome = prompt_client.put_to_person(self._board, step, ask, hold, apply)
        if ask.is_patient and not outcome:
            from flybridge.hooks import hook_handler

            hook_handler.note_held_prompt(self._board, step, ask)
            while not outcome and (left := deadline - time.monotonic()) > 0:
                _rest(_DESK_SECONDS)
                outcome = prompt_client.put_to_person(self._board, step, ask, left, apply)
        if key and ask.hides_dialog and outcome != "decided":
            self._follow(lambda: call_events.handed_to_host(board, agent, key))
        if outcome == "noted":
            step.ask = None
        return outcome == "decided" or (outcome == "noted" and step.moment == "ask")

    def _follow(self, tell_versions: Callable[[], None]) -> None:
        """Whatever is wrong with git or the files, a prompt, mail and a stop still get through."""
        try:
            tell_versions()
        except Exception as error:
            from flybridge.hooks import failures

            failures.record(self._board, self._host.name, error)

    def _open_call(self, agent: str, checkout: str) -> None:
        def open_call(use: Use) -> None:
            call = calls.Call(agent, use.id, use.key)
            if use.effect in ("edits", "anything") and not use.only_looks:
                from flybridge.hooks import call_reach

                signal = signals.read_signal(self._board, agent)
                call.reach = call_reach.reach_of(self._host, use, checkout, agent, signal)
                call.in_background = use.in_background or bool(use.effects and use.effects.in_background)
            call_events.opened(self._board, call, host_tells_every_end=self._host.ends_batches)

        if use := self._step.use:
            self._follow(lambda: open_call(use))

    def _close_calls(self, agent: str) -> None:
        step, board = self._step, self._board
        if step.moment == "after":
            self._follow(lambda: self._note_return(agent))
        elif step.moment == "allowed" and (use := step.use):  # in the host's own dialog
            self._follow(lambda: call_events.allowed(board, agent, use.key))
        elif step.moment in ("prompt", "finish", "fail", "interrupt", "end"):
            self._follow(lambda: call_events.closed(board, calls.of_agent(board, agent), "abandoned"))

    def _note_return(self, agent: str) -> None:
        """Close the call that has returned or, where the event names none, the whole batch."""
        use, unclosed = self._step.use, calls.of_agent(self._board, agent)
        returning = [call for call in unclosed if not call.has_returned]
        if use:  # a host that gives calls no id may word their arguments anew
            same = [call for call in unclosed if call.id == use.id]
            returning = (same or [call for call in returning if call.key == use.key])[:1]
        call_events.returned(self._board, {call: self._outcome_of(call) for call in returning})

    def _outcome_of(self, call: calls.Call) -> calls.Outcome:
        if call.reach and self._host.leaves_out(self._step, call.id, call.key):
            return "abandoned"
        return "refused" if call.reach and self._host.was_refused(self._step, call.key) else "ended"

    def _answer(self, hold: float) -> Answer:
        step = self._step
        if step.moment == "before":
            self._hold([step.agent], hold)
        self._close_calls(step.agent)
        signal = signals.read_signal(self._board, step.agent)
        checkout = self._checkout()
        if signal and self._is_routine(signal, checkout):
            name, answer = signal["name"], Answer()
        else:
            try:
                name, answer = self._ask_the_board(signal, checkout)
            except Exception:
                if step.moment == "before":  # the host lets the call run, so its changes must have an author
                    self._open_call(step.agent, checkout)
                raise
        if name:
            self._record(name, runs=not answer.refusal)
            if step.moment == "before" and not answer.refusal:
                self._open_call(step.agent, checkout)
        return answer

    def _ask_the_board(self, signal: signals.Signal | None, checkout: str) -> tuple[str, Answer]:
        """A pause or a stop holds, whatever is wrong with the board."""
        from flybridge.hooks import failures, hook_handler

        try:
            return hook_handler.answer(self._host, self._board, self._step, checkout)
        except Exception as error:
            if self._step.moment != "before":
                raise
            control = signal["control"] if signal else hook_handler.control_on_record(self._board, self._step)
            if not control:
                raise
            failures.record(self._board, self._host.name, error)
            return "", _refusal(control)

    def _is_routine(self, signal: signals.Signal, checkout: str) -> bool:
        """Whether the board has nothing to learn from this step, and nothing to say."""
        step = self._step
        if step.moment not in ("before", "after") or step.child or (step.use and step.use.effect == "spawns"):
            return False
        if step.ask or signal["held_up"]:
            return False
        if not signal["hooks"] or signal["checkout"] != checkout or signal["presence"] not in ("active", "idle"):
            return False
        if step.moment == "after":
            return not (signal["mail"] or step.plans)
        if signal["taskless"] and step.use and not step.use.only_looks:
            return False
        has_mail = signal["redirect"] or (signal["mail"] and self._host.mail_before_tool)
        return not (has_mail or signal["control"]) and signal["presence"] == "active"

    def _record(self, name: str, *, runs: bool) -> None:
        step, use, now = self._step, self._step.use, time.time()
        if use is None or not runs or step.moment not in ("before", "after"):
            activity.touch(self._board, name, now)
            return
        if step.moment == "before":
            activity.record_call(self._board, name, now, use.tool, _without_a_key(use.target))
            board_guard.note_task_files(use, self._board, name, now)
            if use.effect == "board":
                self._host.vouch(step, self._board)
        else:
            activity.touch(self._board, name, now)

    def _answer_for_suspects(self, hold: float) -> Answer:
        """For a call by one of several agents. No mail goes with it, and a control holds only if it holds for all."""
        step = self._step
        if not step.suspects:
            raise ValueError("The payload names no agent.")
        if step.moment != "before":
            for agent in step.suspects:
                self._close_calls(agent)
            return Answer()
        self._hold(step.suspects, hold)
        known = [signal for agent in step.suspects if (signal := signals.read_signal(self._board, agent))]
        if len(known) == len(step.suspects) and all(signal["control"] for signal in known):
            return _refusal(known[0]["control"])
        for agent in step.suspects:
            self._open_call(agent, self._checkout())
        return Answer()

    def _hold(self, agents: list[str], seconds: float) -> None:
        def is_paused(agent: str) -> bool:
            signal = signals.read_signal(self._board, agent)
            return signal is not None and signal["control"] == "paused"

        deadline, pulse_at = time.monotonic() + seconds, 0.0
        while all(map(is_paused, agents)) and (now := time.monotonic()) < deadline:
            if self._host.wants_pulse and now > pulse_at:
                print(flush=True)
                pulse_at = now + _PULSE_SECONDS
            _rest(0.03)

    def _wake(self, seconds: float) -> int:
        """Runs beside an idle root agent until the person writes to it, or the next such hook takes over."""
        if not (self._step.is_root and self._host.can_be_woken(self._step)):
            return 0
        board, agent, deadline = self._board, self._step.agent, time.monotonic() + seconds * 0.99
        watch = signals.start_watch(board, agent)
        while signals.current_watch(board, agent) == watch and time.monotonic() < deadline:
            signal = signals.read_signal(board, agent)
            if signal and signal["presence"] == "ended":
                break
            if signal and signal["urgent"] and signal["presence"] != "active" and not signal["control"]:
                from flybridge.hooks import hook_handler

                if mail := hook_handler.waking_mail(board, self._step):
                    sys.stderr.buffer.write(mail.encode())
                    sys.stderr.flush()
                    return _WAKE
                _rest(1)
            _rest(0.1)
        return 0

    def _checkout(self) -> str:
        """Where the agent works: a worktree of the board's project, or else that project itself."""
        root = location.project_root(os.environ.get(self._host.project_variable) or self._step.cwd)
        checkout = location.checkout_of(self._step.cwd)
        return checkout if checkout and location.main_checkout(checkout) == root else root


def _without_a_key(target: str) -> str:
    """Return a call's short target, masked. Most paths have a digit, and are not worth loading the shapes for."""
    if re.search(r"[a-zA-Z0-9]{20}", target):
        from flybridge.masking import masked

        return masked(target)
    return target


def _say(output: Json) -> None:
    if output:
        print(json.dumps(output), flush=True)


def _refusal(control: object) -> Answer:
    from flybridge.board.agents.agent_controls import REFUSALS

    return Answer(refusal=REFUSALS["stopped" if control == "stopped" else "paused"])


def _rest(seconds: float) -> None:
    """Sleep, and exit if the host stops listening: mail handed to nobody would count as delivered."""
    if sys.platform == "win32":
        from flybridge.store.live import processes

        time.sleep(seconds)
        is_gone = processes.is_orphan()
    else:
        import select

        watcher = select.poll()
        watcher.register(sys.stderr, select.POLLHUP)  # Linux reports it unasked, macOS does not
        is_gone = bool(watcher.poll(seconds * 1000))
    if is_gone:
        os._exit(0)


def _find_board(options: dict[str, str], *folders: object) -> str | None:
    if named := options.get("--board") or location.named_board():
        boards = iter([os.path.abspath(os.path.expanduser(named))])
    else:
        roots = (location.project_root(folder) for folder in (*folders, os.curdir) if isinstance(folder, str))
        boards = (os.path.join(root, stored_paths.BOARD) for root in roots if not location.is_no_project(root))
    return next((board for board in boards if os.path.exists(os.path.join(board, stored_paths.HEADER))), None)


def _leave_fault(host: str, options: dict[str, str], payload: Json, error: Exception) -> None:
    try:
        from flybridge.hooks import failures

        if board := _find_board(options, payload.get("cwd")):
            failures.record(board, host, error)
    except Exception:
        return  # there is nobody left to tell
