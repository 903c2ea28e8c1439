"""The supervisor's loop: gather the facts about its task, ask `task_steps` for the next step, and carry it out."""

import time
from contextlib import ExitStack, suppress
from functools import partial
from typing import NoReturn

from flybridge.board import delivery
from flybridge.board.agents import activity, presence, waits
from flybridge.board.caller import Caller
from flybridge.changes.diffs import task_diffs
from flybridge.hosts import handover
from flybridge.model.errors import CheckFailedError, ConflictError, FlybridgeError, PausedError, SentBackError
from flybridge.model.run import Ending
from flybridge.model.task import Task
from flybridge.model.wording import inert
from flybridge.review import checks
from flybridge.runner import agent_prompts, host_process, startable_hosts, task_steps, worktree_setup
from flybridge.runner.records import hand_in, ready_tasks, runs, unasked_merge
from flybridge.runner.task_steps import Facts, Memory
from flybridge.store.store import Store

_POLL_SECONDS = 0.2


class RunEndedError(BaseException):
    """Raised to end the run. Like KeyboardInterrupt it is not an Exception, so that no error handler swallows it."""

    def __init__(self, ending: Ending, cause: str = "") -> None:
        self.ending, self.cause = ending, cause


class TaskRunner:
    def __init__(self, store: Store, name: str, token: str) -> None:
        self._store, self._name, self._token = store, name, token
        self._agent, self._upkeep = Caller(store, name), Caller.upkeep(store)
        self._settings = startable_hosts.trusted_settings(store.folder)
        self._host = startable_hosts.named(store.read().agent(name).host)
        self._open_host = ExitStack()
        self._launch: host_process.Launch | None = None
        self._prompt = ""  # the last prompt that the host was given
        self._said = ""  # the last line printed in the window

    def run(self) -> NoReturn:
        memory = Memory(self._host.title, self._settings.retries, reworks=self._facts().task.reworks)
        with self._open_host:
            while True:
                facts = self._facts()
                step, memory = task_steps.next_step(facts, memory)
                memory = self._carry_out(step, facts, memory)

    def _facts(self) -> Facts:
        """Return the state of the agent, its task and its host, from which the next step is chosen.

        Raises RunEndedError if the agent was stopped, or its task taken away.
        """
        ended = self._exit()  # before reading the board, so that the board has everything that the host's hooks wrote
        board = self._store.read()
        with board.held_still():
            agent = board.agent(self._name)
            task = board.find_task(agent.run.task_id) if agent.run else None
            if end := task_steps.interruption(self._token, agent, task):
                raise RunEndedError(end.ending, end.cause)
            assert agent.run and task
            waiting = delivery.waiting(board, agent.name, self._store.now())
            mail = [one.id for one in waiting if one.urgent_for(agent.name) and one.kind != "notice"]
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

    def _exit(self) -> task_steps.Exit | None:
        launch = self._launch
        if launch is None or (code := launch.exit_code) is None:
            return None
        call = activity.last_call(self._store, self._name)
        return task_steps.Exit(code, launch.account(), launch.was_killed, call is not None and call.time > launch.began)

    def _carry_out(self, step: task_steps.Step, facts: Facts, memory: Memory) -> Memory:
        task = facts.task
        match step:
            case task_steps.Wait():
                time.sleep(_POLL_SECONDS)
            case task_steps.Prepare():
                self._prepare(facts)
            case task_steps.StartHost():
                self._start_host(step, facts)
            case task_steps.CloseHost():
                self._open_host.close()
                self._launch, self._said = None, ""
                runs.host_exited(self._upkeep, self._name)
            case task_steps.ReportSilence(is_silent=True):
                hint = "See `flybridge doctor`."
                if facts.run.in_window:
                    hint = "Its window may ask for a login or for trust."
                runs.alert_person(self._upkeep, self._name, f"{self._name} has not been heard from. {hint}")
            case task_steps.ReportSilence():
                runs.close_alert(self._upkeep, self._name)
            case task_steps.ReportPause():
                ready_tasks.report_pause(self._upkeep)
            case task_steps.InspectWork():
                diff = task_diffs.so_far(self._store, task)
                return task_steps.inspected(memory, has_worked=hand_in.has_worked(facts.agent, diff))
            case task_steps.AwaitReply():
                runs.await_reply(self._upkeep, self._name)
            case task_steps.TakeBack(mail):
                return self._take_back(task, mail, memory)
            case task_steps.HandIn(words):
                return self._hand_in(task, words, memory)
            case task_steps.Merge(into):
                self._merge(task, into)
            case task_steps.Rest():
                runs.mark_idle(self._upkeep, self._name)
                self._say(f"#{task.id} waits in Flybridge. {self._name} goes on here if it comes back.")
            case task_steps.End(ending, cause):
                raise RunEndedError(ending, cause)
        return memory

    def _prepare(self, facts: Facts) -> None:
        folder, task = self._store.folder, facts.task
        if (checkout := folder.checkout_of(task)) != folder.root:
            worktree_setup.copy_host_settings(self._host, folder, checkout)
        if task.branch and self._settings.setup and facts.run.set_up is None:
            self._report_progress("set-up: 0 s")
            worktree_setup.set_up(
                self._settings.setup, folder, checkout, lambda done: self._report_progress(f"set-up: {done:.0f} s")
            )
            runs.revise(self._upkeep, self._name, set_up=hand_in.digest(task_diffs.so_far(self._store, task)))

    def _start_host(self, start: task_steps.StartHost, facts: Facts) -> None:
        folder, task = self._store.folder, facts.task
        session = ""
        if not start.new_session:
            session, self._prompt = runs.host_session_id(facts.agent), self._prompt_for(start, task)
        prompt = self._prompt
        if start.occasion != "opening" and not session:
            prompt = f"{agent_prompts.opening(self._agent, task)}\n\n{prompt}"
        runs.launching(self._upkeep, self._name, why=start.why, new_session=not session)
        extra = self._settings.args_for(self._host.name)
        self._launch = self._open_host.enter_context(
            host_process.launched(self._host, extra, folder.path, folder.checkout_of(task), session, prompt, facts.run)
        )

    def _prompt_for(self, start: task_steps.StartHost, task: Task) -> str:
        match start.occasion:
            case "opening":
                return agent_prompts.opening(self._agent, task)
            case "rejection":
                return agent_prompts.after_rejection(self._agent, task)
            case "refusal":
                return agent_prompts.not_accepted(task, start.findings)
            case "mail":
                return agent_prompts.after_mail(task)

    def _take_back(self, task: Task, mail: int, memory: Memory) -> Memory:
        waiting = partial(self._report_progress, "waiting for a merge")
        try:
            if mail:
                task = hand_in.take_back(Caller.person(self._store), task, f"See message {mail}.", waiting)
            elif task_diffs.changed_since_finish(self._store, task).paths:
                task = hand_in.take_back(self._upkeep, task, "It changed after it was handed in.", waiting)
            else:
                return memory
        except ConflictError:  # it was merged or decided meanwhile
            time.sleep(_POLL_SECONDS)
            return memory
        return task_steps.taken_back(memory, task)

    def _hand_in(self, task: Task, words: tuple[str, ...], memory: Memory) -> Memory:
        checks.approved_for(self._store, task)  # outside the `try`: a retry by the agent cannot get a check approved
        try:
            hand_in.hand_in(self._agent, task, words, self._report_progress)
        except CheckFailedError as failure:
            return task_steps.refused(memory, failure.cause, f"{failure.cause}.\n\n{failure.output}")
        except FlybridgeError as refusal:
            latest = self._facts().task
            if latest.status == "in_progress" and not latest.waits_for:
                return task_steps.refused(memory, str(refusal), str(refusal))
            return memory
        return task_steps.handed_in(memory)

    def _merge(self, task: Task, into: str) -> None:
        try:
            self._say(unasked_merge.merge(self._store, task.id, into, self._report_progress).report())
        except (SentBackError, PausedError):
            pass  # the next round of facts shows the reopened task or the pause
        except FlybridgeError as refusal:
            if self._facts().task.awaits_merge:
                runs.revise(self._upkeep, self._name, merge_into="", cause=str(refusal))

    def _report_progress(self, progress: str) -> None:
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
