"""A started task's course: turns of the host, checks, review and merge, until it is done or taken away."""

import time
from contextlib import suppress
from typing import NamedTuple, NoReturn

from flybridge.actions.agents import activity, presence
from flybridge.actions.caller import Caller
from flybridge.actions.evidence import checks, diffs, merging
from flybridge.actions.running import handing_in, runs
from flybridge.actions.waiting import waits
from flybridge.model.agent import Agent
from flybridge.model.errors import CheckFailedError, ConflictError, FlybridgeError, SentBackError
from flybridge.model.event import Event
from flybridge.model.run import Ending, Run
from flybridge.model.task import ACTIVE, Task
from flybridge.model.wording import counted, inert, one_line
from flybridge.running import choosing, hosting, preparing, prompts
from flybridge.running.hosting import Launch
from flybridge.store.store import Store

_POLL_SECONDS = 0.2
_SETTLING_SECONDS = 2  # for which a turn must stay over: another of the host's hooks may make it go on
_EXIT_SECONDS = 10  # that a host with no terminal gets to exit by itself
_UNHEARD_SECONDS = 30


class OverError(BaseException):
    """The run ends. As with an interrupt, no handler of errors may swallow that."""

    def __init__(self, ending: Ending, cause: str = "") -> None:
        self.ending, self.cause = ending, cause


class _Turn(NamedTuple):
    why: str  # for the log
    prompt: str


class _State(NamedTuple):
    agent: Agent
    run: Run
    task: Task


class Course:
    def __init__(self, store: Store, name: str, token: str) -> None:
        self._store, self._token = store, token
        self._agent, self._upkeep = Caller(store, name), Caller.upkeep(store)
        self._settings = choosing.trusted_settings(store.folder)
        self._host = choosing.named(store.read().agent(name).host)
        self._reworks = self._look().task.reworks  # that it has been told of
        self._mail = 0  # the last message for which it was resumed
        self._retries = 0
        self._since = self._last_event()  # before the turns that are not handed in yet
        self._words: list[str] = []  # that closed its turns since the task was last handed in
        self._said = ""

    def follow(self) -> NoReturn:
        turn = _Turn("", self._prepare())
        while True:
            self._take(turn)
            turn = self._next_turn()

    def _look(self) -> _State:
        board = self._store.read()
        with board.held_still():
            agent = board.agent(self._agent.name)
            run = agent.started
            if run is None or run.token != self._token or agent.control == "stopped":
                raise OverError("stopped", f"{agent.name} was stopped")
            task = board.find_task(run.task_id)
        is_there = task is not None and task.removed_in is None and task.owner == agent.name
        if not (task and is_there and (task.status in (*ACTIVE, "completed") or task.result == "failed")):
            raise OverError("stopped", f"#{run.task_id} was taken from {agent.name}")
        return _State(agent, run, task)

    def _last_event(self) -> Event:
        return self._store.read().history.events(last=1)[0]

    def _prepare(self) -> str:
        _, run, task = self._look()
        folder = self._store.folder
        if (checkout := folder.checkout_of(task)) != folder.root:
            preparing.furnish(self._host, folder, checkout)
        if task.branch and self._settings.setup and run.set_up is None:
            self._tell("set-up: 0 s")
            preparing.set_up(self._settings.setup, folder, checkout, lambda done: self._tell(f"set-up: {done:.0f} s"))
            runs.revise(self._upkeep, self._agent.name, set_up=handing_in.digest(diffs.so_far(self._store, task)))
        return prompts.opening(self._agent, task)

    # A turn of the host

    def _take(self, turn: _Turn, *, new_session: bool = False) -> None:
        while (state := self._look()).agent.control == "paused":
            time.sleep(_POLL_SECONDS)
        agent, run, task = state
        session, prompt = "" if new_session else runs.session_of(agent), turn.prompt
        if turn.why and not session:
            prompt = f"{prompts.opening(self._agent, task)}\n\n{prompt}"
        runs.launching(self._upkeep, agent.name, why=turn.why, new_session=not session)
        self._since, began = self._since if self._words else self._last_event(), time.time()
        checkout, extra = self._store.folder.checkout_of(task), self._settings.args_for(self._host.name)
        with hosting.launched(self._host, extra, self._store.folder.path, checkout, session, prompt, run) as launch:
            self._watch(launch)
            agent, run, task = self._look()
            is_lost = bool(session and launch.exit_code and not (run.prompts or launch.was_killed))
            trouble = None if is_lost else self._trouble(launch, _State(agent, run, task), began)
        runs.host_exited(self._upkeep, agent.name)
        self._words, self._said = [*self._words, run.words or ""] if task.status == "in_progress" else [], ""
        if is_lost:  # the host no longer has that session
            self._take(turn, new_session=True)
        elif trouble:
            raise trouble
        elif (task.status == "in_review" or task.awaits_merge) and not self._was_decided(task):
            self._catch_later_edits(task)

    def _catch_later_edits(self, task: Task) -> None:
        """The agent has handed its task in, and may have gone on."""
        with suppress(ConflictError):  # a merge is running, and refuses unsaved work
            if diffs.changed_since_finish(self._store, task).paths:
                self._reworks = handing_in.take_back(self._upkeep, task, "It changed after it was handed in.").reworks

    def _watch(self, launch: Launch) -> None:
        """Until the host exits or has had its say. A window, or a command in the background, keeps it from exiting."""
        began, over_at, has_called = time.monotonic(), None, False
        while launch.exit_code is None:
            time.sleep(_POLL_SECONDS)
            state, now = self._look(), time.monotonic()
            if self._was_decided(state.task):
                return
            if has_called != (is_silent := not state.run.prompts and now - began > _UNHEARD_SECONDS):
                has_called = is_silent
                self._on_silence(state, is_silent=is_silent)
            if not self._is_quiet(state):
                over_at = None
            elif now - (over_at := over_at or now) > (_SETTLING_SECONDS if state.run.in_window else _EXIT_SECONDS):
                if not state.run.in_window or self._is_through(state):
                    return
                runs.await_reply(self._upkeep, state.agent.name)
                while launch.exit_code is None and self._is_unchanged(state, self._look()):
                    time.sleep(_POLL_SECONDS)
                over_at = None

    def _was_decided(self, task: Task) -> bool:
        """By someone else, so that further work would be lost or unjudged."""
        verdict = task.verdicts[-1] if task.verdicts else None
        is_approved = task.status == "completed" and verdict and verdict.approved and verdict.by != task.owner
        return bool(is_approved) or (not task.open and not self._store.folder.checkout_of(task).exists())

    def _on_silence(self, state: _State, *, is_silent: bool) -> None:
        hint = "Its window may ask for a login or for trust." if state.run.in_window else "See `flybridge doctor`."
        if is_silent:
            runs.call_person(self._upkeep, state.agent.name, f"{state.agent.name} has not been heard from. {hint}")
        else:
            runs.call_off(self._upkeep, state.agent.name)

    def _is_quiet(self, state: _State) -> bool:
        family = waits.session_of(self._store.read(), state.agent)
        has_ended = state.run.words is not None or state.agent.phase in ("failed", "interrupted")
        return has_ended and not any(one.presence == "active" for one in family)

    def _is_through(self, state: _State) -> bool:
        """A window stays open once the person has spoken in it, and for an agent that has only talked."""
        agent, run, task = state
        if task.status != "in_progress" or task.reworks > self._reworks:
            return True
        if self._new_mail(agent) and not agent.wakeable:
            return True
        if run.prompts > 1 or agent.asking or agent.turn == "interrupted":
            return False
        return agent.state == "failed" or handing_in.has_worked(agent, diffs.so_far(self._store, task))

    def _is_unchanged(self, old: _State, new: _State) -> bool:
        has_mail = self._new_mail(new.agent) and not new.agent.wakeable
        return (old.run, old.task.status, old.task.reworks) == (new.run, new.task.status, new.task.reworks) and not (
            has_mail or new.agent.presence == "active"
        )

    def _trouble(self, launch: Launch, state: _State, began: float) -> OverError | None:
        agent, run, task = state
        title, failure = self._host.title, next((wait.text for wait in agent.waits if wait.kind == "failure"), "")
        if task.status != "in_progress" or (run.words is not None and not failure):
            return None
        if failure:
            return OverError("unfit", f"{title} failed: {failure}")
        if launch.exit_code is None:  # it was closed here, for mail or findings
            return None
        if launch.exit_code == 0 and run.in_window:
            return OverError("stopped", f"{title} was closed before it had finished")
        if launch.exit_code == 0 and not run.prompts:  # without hooks, its exit code is all that there is
            return None
        has_worked = (call := activity.last_call(self._store, agent.name)) is not None and call.time > began
        return OverError("crashed" if has_worked or launch.was_killed else "unfit", f"{title} {launch.account()}")

    # Between turns

    def _next_turn(self) -> _Turn:
        while True:
            agent, run, task = self._look()
            if task.status == "failed":
                raise OverError("gave_up", task.reason)
            if not task.open:
                raise OverError("done")
            if task.status == "in_progress" and task.reworks > self._reworks:
                self._reworks, cause = task.reworks, one_line(task.verdicts[-1].summary.partition(". ")[0])
                return self._retry(cause, prompts.after_rejection(self._agent, task))
            if mail := self._new_mail(agent):
                if turn := self._for_mail(task, mail):
                    return turn
            elif task.status == "in_progress" and not (agent.asking or agent.control or task.waits_for):
                if turn := self._hand_in(task):
                    return turn
                continue
            elif task.awaits_merge and run.merge_into and not agent.control:
                self._merge(task, run.merge_into)
                continue
            if agent.presence == "active":
                runs.rest(self._upkeep, agent.name)
                self._say(f"#{task.id} waits in Flybridge. {agent.name} goes on here if it comes back.")
            time.sleep(_POLL_SECONDS)

    def _new_mail(self, agent: Agent) -> int:
        """The last of the person's messages that it has yet to be resumed for."""
        waiting = (mail for mail in self._store.read().inbox(agent.name) if mail.urgent_for(agent.name))
        return max((mail.id for mail in waiting if mail.id > self._mail and mail.kind != "notice"), default=0)

    def _for_mail(self, task: Task, mail: int) -> _Turn | None:
        if task.status != "in_progress":
            try:
                task = handing_in.take_back(Caller.person(self._store), task, f"See message {mail}.")
            except ConflictError:  # a merge is running
                return None
        self._mail, self._reworks, self._retries = mail, task.reworks, 0
        return _Turn("the person wrote to it", prompts.after_mail(task))

    def _hand_in(self, task: Task) -> _Turn | None:
        checks.approved_for(self._store, task)  # no agent can mend that
        try:
            handing_in.hand_in(self._agent, task, self._words, self._since, self._tell)
            self._words = []
        except CheckFailedError as failure:
            return self._retry(failure.cause, prompts.not_accepted(task, f"{failure.cause}.\n\n{failure.output}"))
        except FlybridgeError as refusal:
            if (latest := self._look().task).status == "in_progress" and not latest.waits_for:
                return self._retry(str(refusal), prompts.not_accepted(task, str(refusal)))
        return None

    def _retry(self, cause: str, prompt: str) -> _Turn:
        if self._retries >= self._settings.retries:
            raise OverError("gave_up", f"given up after {counted(self._retries + 1, 'attempt')}: {cause}")
        self._retries += 1
        return _Turn(f"{cause} (retry {self._retries} of {self._settings.retries})", prompt)

    def _merge(self, task: Task, branch: str) -> None:
        cause = runs.left_branch(self._store, branch)
        if task.result == "partial_success" and not (task.verdicts and task.verdicts[-1].approved):
            cause = f"{task.owner} reports a partial success: {one_line(task.summary)}"
        try:
            if cause:
                raise ConflictError(f"Not merged, because {cause}")
            with suppress(SentBackError):
                self._say(merging.merge(self._upkeep, task.id, progress=self._tell).report())
        except FlybridgeError as refusal:
            if self._look().task.awaits_merge:
                runs.revise(self._upkeep, self._agent.name, merge_into="", cause=str(refusal))

    def _tell(self, progress: str) -> None:
        """Of a command that runs, which ends if this raises."""
        self._look()
        if (what := progress.partition(":")[0]) != self._said:
            activity.note_errand(self._store, self._agent.name, what)
            self._say(what)
        presence.renew(self._store, self._agent.name)

    def _say(self, text: str) -> None:
        self._said = text
        with suppress(OSError):
            print(f"[Flybridge] {inert(text)}", flush=True)
