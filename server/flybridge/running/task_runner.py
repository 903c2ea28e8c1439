"""The supervisor's loop: gather the facts about a started task, ask `course` for the next step, and carry it out."""

import time
from contextlib import ExitStack, suppress
from functools import partial
from typing import NoReturn

from flybridge.actions.agents import activity, presence
from flybridge.actions.caller import Caller
from flybridge.actions.evidence import checks, diffs
from flybridge.actions.running import handing_in, runs, shifts, unasked_merge
from flybridge.actions.waiting import waits
from flybridge.hosts import handover
from flybridge.model.errors import CheckFailedError, ConflictError, FlybridgeError, PausedError, SentBackError
from flybridge.model.run import Ending
from flybridge.model.task import Task
from flybridge.model.wording import inert
from flybridge.running import choosing, course, hosting, preparing, prompts
from flybridge.running.course import Facts, Memory
from flybridge.store.store import Store

_POLL_SECONDS = 0.2


class OverError(BaseException):
    """The run ends. As with an interrupt, no handler of errors may swallow that."""

    def __init__(self, ending: Ending, cause: str = "") -> None:
        self.ending, self.cause = ending, cause


class TaskRunner:
    def __init__(self, store: Store, name: str, token: str) -> None:
        self._store, self._name, self._token = store, name, token
        self._agent, self._upkeep = Caller(store, name), Caller.upkeep(store)
        self._settings = choosing.trusted_settings(store.folder)
        self._host = choosing.named(store.read().agent(name).host)
        self._open_host = ExitStack()
        self._launch: hosting.Launch | None = None
        self._prompt = ""  # the last that the host was given
        self._said = ""  # the last line in the window

    def run(self) -> NoReturn:
        memory = Memory(self._host.title, self._settings.retries, reworks=self._facts().task.reworks)
        with self._open_host:
            while True:
                facts = self._facts()
                step, memory = course.next_step(facts, memory)
                memory = self._carry_out(step, facts, memory)

    def _facts(self) -> Facts:
        """Gather the facts. Raises OverError if the agent was stopped, or its task taken away."""
        ended = self._exit()  # first, so that the board has all that the host's hooks wrote
        board = self._store.read()
        with board.held_still():
            agent = board.agent(self._name)
            task = board.find_task(agent.run.task_id) if agent.run else None
            if end := course.interruption(self._token, agent, task):
                raise OverError(end.ending, end.cause)
            assert agent.run and task
            mail = [one.id for one in board.inbox(agent.name) if one.urgent_for(agent.name) and one.kind != "notice"]
            return Facts(
                agent,
                agent.run,
                task,
                now=time.monotonic(),
                mail=max(mail, default=0),
                all_paused=board.all_paused(),
                is_anyone_active=any(one.presence == "active" for one in waits.session_of(board, agent)),
                checkout_is_gone=not self._store.folder.checkout_of(task).exists(),
                prompt_is_waiting=bool(self._launch and agent.run.in_window and handover.waiting(self._token)),
                exit=ended,
            )

    def _exit(self) -> course.Exit | None:
        launch = self._launch
        if launch is None or (code := launch.exit_code) is None:
            return None
        call = activity.last_call(self._store, self._name)
        return course.Exit(code, launch.account(), launch.was_killed, call is not None and call.time > launch.began)

    def _carry_out(self, step: course.Step, facts: Facts, memory: Memory) -> Memory:
        task = facts.task
        match step:
            case course.Wait():
                time.sleep(_POLL_SECONDS)
            case course.Prepare():
                self._prepare(facts)
            case course.StartHost():
                self._start_host(step, facts)
            case course.CloseHost():
                self._open_host.close()
                self._launch, self._said = None, ""
                runs.host_exited(self._upkeep, self._name)
            case course.ReportSilence(is_silent=True):
                hint = (
                    "Its window may ask for a login or for trust." if facts.run.in_window else "See `flybridge doctor`."
                )
                runs.call_person(self._upkeep, self._name, f"{self._name} has not been heard from. {hint}")
            case course.ReportSilence():
                runs.call_off(self._upkeep, self._name)
            case course.ReportPause():
                shifts.report_pause(self._upkeep)
            case course.InspectWork():
                diff = diffs.so_far(self._store, task)
                return course.inspected(memory, has_worked=handing_in.has_worked(facts.agent, diff))
            case course.AwaitReply():
                runs.await_reply(self._upkeep, self._name)
            case course.TakeBack(mail):
                return self._take_back(task, mail, memory)
            case course.HandIn(words):
                return self._hand_in(task, words, memory)
            case course.Merge(into):
                self._merge(task, into)
            case course.Rest():
                runs.rest(self._upkeep, self._name)
                self._say(f"#{task.id} waits in Flybridge. {self._name} goes on here if it comes back.")
            case course.End(ending, cause):
                raise OverError(ending, cause)
        return memory

    def _prepare(self, facts: Facts) -> None:
        folder, task = self._store.folder, facts.task
        if (checkout := folder.checkout_of(task)) != folder.root:
            preparing.furnish(self._host, folder, checkout)
        if task.branch and self._settings.setup and facts.run.set_up is None:
            self._tell("set-up: 0 s")
            preparing.set_up(self._settings.setup, folder, checkout, lambda done: self._tell(f"set-up: {done:.0f} s"))
            runs.revise(self._upkeep, self._name, set_up=handing_in.digest(diffs.so_far(self._store, task)))

    def _start_host(self, start: course.StartHost, facts: Facts) -> None:
        folder, task = self._store.folder, facts.task
        session = ""
        if not start.new_session:
            session, self._prompt = runs.session_of(facts.agent), self._prompt_for(start, task)
        prompt = self._prompt
        if start.occasion != "opening" and not session:
            prompt = f"{prompts.opening(self._agent, task)}\n\n{prompt}"
        runs.launching(self._upkeep, self._name, why=start.why, new_session=not session)
        extra = self._settings.args_for(self._host.name)
        self._launch = self._open_host.enter_context(
            hosting.launched(self._host, extra, folder.path, folder.checkout_of(task), session, prompt, facts.run)
        )

    def _prompt_for(self, start: course.StartHost, task: Task) -> str:
        match start.occasion:
            case "opening":
                return prompts.opening(self._agent, task)
            case "rejection":
                return prompts.after_rejection(self._agent, task)
            case "refusal":
                return prompts.not_accepted(task, start.findings)
            case "mail":
                return prompts.after_mail(task)

    def _take_back(self, task: Task, mail: int, memory: Memory) -> Memory:
        waiting = partial(self._tell, "waiting for a merge")
        try:
            if mail:
                task = handing_in.take_back(Caller.person(self._store), task, f"See message {mail}.", waiting)
            elif diffs.changed_since_finish(self._store, task).paths:
                task = handing_in.take_back(self._upkeep, task, "It changed after it was handed in.", waiting)
            else:
                return memory
        except ConflictError:  # it was merged or decided meanwhile
            time.sleep(_POLL_SECONDS)
            return memory
        return course.taken_back(memory, task)

    def _hand_in(self, task: Task, words: tuple[str, ...], memory: Memory) -> Memory:
        checks.approved_for(self._store, task)  # no agent can mend that
        try:
            handing_in.hand_in(self._agent, task, words, self._tell)
        except CheckFailedError as failure:
            return course.refused(memory, failure.cause, f"{failure.cause}.\n\n{failure.output}")
        except FlybridgeError as refusal:
            latest = self._facts().task
            if latest.status == "in_progress" and not latest.waits_for:
                return course.refused(memory, str(refusal), str(refusal))
            return memory
        return course.handed_in(memory)

    def _merge(self, task: Task, into: str) -> None:
        try:
            self._say(unasked_merge.merge(self._store, task.id, into, self._tell).report())
        except (SentBackError, PausedError):
            pass  # the next facts show either
        except FlybridgeError as refusal:
            if self._facts().task.awaits_merge:
                runs.revise(self._upkeep, self._name, merge_into="", cause=str(refusal))

    def _tell(self, progress: str) -> None:
        """Report a command's progress. Raises if the run was stopped, which ends the command."""
        self._facts()
        if (what := progress.partition(":")[0]) != self._said:
            activity.note_errand(self._store, self._name, what)
            self._say(what)
        presence.renew(self._store, self._name)

    def _say(self, text: str) -> None:
        self._said = text
        with suppress(OSError):
            print(f"[Flybridge] {inert(text)}", flush=True)
