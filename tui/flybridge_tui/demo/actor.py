"""A scripted agent: it plays its jobs a step at a time, and between steps it heeds its mail and the person."""

import re
from dataclasses import asdict
from itertools import pairwise

from flybridge.actions.lines import recording
from flybridge.model.agent import FLYBRIDGE, HUMAN
from flybridge.model.drafts import TaskDraft
from flybridge.model.errors import FlybridgeError
from flybridge.model.task import Task
from flybridge.model.wording import one_line
from flybridge_tui.demo import casting, editing
from flybridge_tui.demo.client import Client
from flybridge_tui.demo.script import (
    Ask,
    Crash,
    Decision,
    Edit,
    HandIn,
    Issue,
    Job,
    Milestone,
    Read,
    Remark,
    Spawn,
    Step,
    Talk,
)
from flybridge_tui.demo.stage import Stage, Work
from flybridge_tui.demo.voice import Mail, Voice

# In the story's seconds.
_STEP = 4
_GLANCE = 1
_PATIENCE = 35  # with an unanswered question
_DOWNTIME = 70  # after a crash

_LOG_TOOLS = {Milestone: "log_milestone", Decision: "log_decision", Issue: "log_issue"}


class Actor:
    def __init__(self, stage: Stage, name: str, client: Client, *, own_process: bool = False) -> None:
        self.stage = stage
        self.name = name
        self.voice = Voice(stage, name, client)
        self._own_process = own_process
        self._due = 0.0  # when its next step is
        self._control = ""
        self._task: Task | None = None  # what it worked on last
        self._reviewing: int | None = None
        self._questions: dict[int, Ask] = {}
        self._refused_spawns: list[Spawn] = []

    def live(self) -> None:
        while True:
            self._wait()
            try:
                self._heed_control()
                while self.voice.unread:
                    self._read(self.voice.unread.popleft())
                if not self._control and self.stage.now() >= self._due:
                    self._act()
            except FlybridgeError:  # the person removed the task between two looks at it
                self._rest(_GLANCE)

    def idle(self) -> None:
        """What it does with no task and no review."""
        self._rest(_GLANCE if self.stage.is_under_way() else 0)

    def _wait(self) -> None:
        """At work it is like a real agent, which sees its mail only between steps. Otherwise it waits for mail."""
        left = _STEP if self._control else self._due - self.stage.now()
        if self._task and not self._control and left <= _STEP:
            self.stage.closed.wait(left / self.stage.pace)
            left = 0
        self.voice.listen(left)

    def _rest(self, story_seconds: float) -> None:
        self._due = self.stage.now() + story_seconds

    def _act(self) -> None:
        board = self.stage.store.read()
        me = board.agent(self.name)
        if task := casting.next_review(board, me):
            self._rest(0 if self.stage.work_on(task).job.opening else _STEP * 1.5)
            self._review(task)
        elif task := casting.next_task(self.stage, board, me):
            work = self.stage.work_on(task)
            self._task = task
            self._rest(0 if work.job.opening else _STEP)
            if task.status == "in_progress" and task.owner == self.name and not task.interrupted:
                self._advance(task, work)
            else:
                self._claim(task, work)
        else:
            self._task = None
            self.idle()

    # Working

    def _claim(self, task: Task, work: Work) -> None:
        if self.voice.call("execute_task", task_id=task.id, isolate=work.job.isolate).refusal:
            return
        if work.job.isolate:  # a discarded worktree took the earlier edits with it
            self._restore(self.stage.store.read().task(task.id), work)
        if work.edited and task.owner != self.name:
            work.remaining.appendleft(Milestone("Read the milestones and the diff so far; going on from there"))
        if not work.job.opening:
            self._rest(_GLANCE)

    def _advance(self, task: Task, work: Work) -> None:
        if not work.remaining:
            self._hand_in_again(task, work)
            return
        step = work.remaining.popleft()
        if self._play(step, task, work) in ("PAUSED", "CONFLICT", "BLOCKED"):
            work.remaining.appendleft(step)

    def _play(self, step: Step, task: Task, work: Work) -> str:
        """Returns the refusal's code, if there was one."""
        match step:
            case Milestone() | Decision() | Issue():
                return self.voice.call(_LOG_TOOLS[type(step)], task_id=task.id, **asdict(step)).refusal
            case Talk():
                return self.talk(step, task.id)
            case Spawn():
                return self.spawn(step)
            case Ask():
                return self._ask(step, task, work)
            case HandIn():
                work.last_hand_in = step
                return self._hand_in(step, task)
            case Read():
                self.voice.show_tool("Read", step.path)
            case Edit():
                self._edit(step, task)
                work.edited.append(step)
            case Remark():
                self._edit(step, task)
            case Crash():
                self._crash()
        return ""

    def _edit(self, change: Edit | Remark, task: Task) -> None:
        store = self.stage.store
        checkout = store.folder.root / task.worktree
        self.voice.show_tool("Edit", change.path)
        with self.stage.files, recording.as_work_of(store.folder, checkout, task, 60, paths=[change.path]):
            editing.apply(checkout, change)

    def _restore(self, task: Task, work: Work) -> None:
        for edit in work.edited:
            self._edit(edit, task)

    def _hand_in(self, step: HandIn, task: Task) -> str:
        outcome = {"manual_review_needed": bool(step.for_the_person), "manual_review_reason": step.for_the_person}
        spent = {"tokens_input": step.tokens, "tokens_output": step.tokens // 6}
        reply = self.voice.call("complete_task", task_id=task.id, summary=step.summary, outcome=outcome, metadata=spent)
        return reply.refusal

    def _hand_in_again(self, task: Task, work: Work) -> None:
        """The script has run out, so the person sent the task back, or broke its check by editing a file."""
        step = work.last_hand_in or HandIn("Done.")
        if self._hand_in(step, task) == "CHECK_FAILED":
            self._restore(task, work)
            if self._hand_in(step, task) == "CHECK_FAILED":
                summary = "Its check fails for a reason that my script does not cover. Cancel the task to go on."
                self.voice.call("complete_task", task_id=task.id, status="failed", summary=summary)

    def _review(self, task: Task) -> None:
        """Look at the evidence, and a step later give the verdict."""
        if self._reviewing != task.id:
            self._reviewing = task.id
            self.voice.call("verify_task", task_id=task.id)
            return
        self._reviewing = None
        verdicts = self.stage.work_on(task).job.verdicts
        score, findings = verdicts[min(len(task.verdicts), len(verdicts) - 1)]
        self.voice.call("verify_task", task_id=task.id, score=score, summary=findings)

    def _ask(self, step: Ask, task: Task, work: Work) -> str:
        reply = self.voice.call("ask_human", question=step.question, options=list(step.options), task_id=task.id)
        if not reply.refusal:
            self._questions[reply.body["message_id"]] = step
            default, edit = next(iter(step.options.items()))
            work.remaining.extendleft([edit, _going_on_with(default)])
            self._rest(_PATIENCE)
        return reply.refusal

    def _crash(self) -> None:
        if self._own_process:
            self.voice.client.kill()
            self.stage.closed.wait(_DOWNTIME / self.stage.pace)
            self.voice.client = self.stage.start_server()

    # The team

    def talk(self, step: Talk, task_id: int | None = None) -> str:
        for (_, line), reply in pairwise([(self.name, step.text), *step.replies]):
            self.stage.cues[line] = reply
        return self.voice.call("send_message", to=step.to, text=step.text, task_id=task_id).refusal

    def spawn(self, step: Spawn) -> str:
        profile = {"role": step.role, "groups": step.groups}
        refusal = self.voice.call("register_agent", name=step.name, parent=self.name, **profile).refusal
        if refusal == "BUDGET_EXCEEDED":
            self._refused_spawns.append(step)
        elif not refusal:
            self.stage.start_agent(lambda: self._child(step).live())
        return refusal

    def _child(self, step: Spawn) -> "Actor":
        if step.own_process:
            self.stage.closed.wait(_STEP / self.stage.pace)  # a second server would slow the opening down
        client = self.stage.start_server() if step.own_process else self.stage.shared_server
        child = Actor(self.stage, step.name, client, own_process=step.own_process)
        if step.greeting:
            child.talk(step.greeting)
        return child

    # Mail and the person's controls

    def _heed_control(self) -> None:
        before, self._control = self._control, self.voice.control
        if self._control == before or self._task is None:
            return
        task = self.stage.store.read().task(self._task.id)
        if self._control == "paused":
            self.voice.tell_the_person(
                f"Paused at {task.progress or 0}% of #{task.id}. I keep the task until you resume me."
            )
        elif self._control == "stopped":
            self.voice.tell_the_person(
                f"Stopped at {task.progress or 0}% of #{task.id}. My edits stay for its next owner."
            )
        elif task.owner == self.name:
            self.voice.call("log_milestone", task_id=task.id, message="Resumed, and going on from where I was")

    def _read(self, mail: Mail) -> None:
        speaker, line = self.stage.cues.get(mail.text, ("", ""))
        if mail.sender == HUMAN and mail.reply_to in self._questions:
            self._take_answer(mail, self._questions.pop(mail.reply_to))
        elif mail.sender == HUMAN:
            self._heed(mail)
        elif speaker == self.name:
            self.voice.reply(mail, line)
        else:
            self.voice.acknowledge(mail)
            if mail.sender == FLYBRIDGE:
                self._take_notice(mail)

    def _heed(self, mail: Mail) -> None:
        quote = f"“{one_line(mail.text, 80)}”"
        running = self.stage.store.read().tasks("in_progress", owner=self.name)
        if not running:
            self.voice.reply(mail, f"Got {quote}. I have no task now; add one and I will take it up.")
        elif mail.kind == "redirect":
            self.voice.reply(mail, f"Changing course on #{running[0].id}: {quote}. Watch its diff.")
            decision = Decision("other", "Keep to the plan?", one_line(mail.text), "The project's owner redirected me.")
            self._change_course(running[0], mail.text, decision)
        else:
            self.voice.reply(
                mail, f"Got {quote}. I am at {running[0].progress or 0}% of #{running[0].id} and have noted it."
            )
            self._change_course(running[0], mail.text, Milestone(f"Noted from the owner: {quote}"))

    def _change_course(self, task: Task, words: str, record: Step) -> None:
        work = self.stage.work_on(task)
        remarks = [Remark(edit.path, words) for edit in work.edited[-1:]] or [Remark(f"notes/task-{task.id}.md", words)]
        work.remaining.extendleft([*remarks, record])
        self._rest(_GLANCE)

    def _take_answer(self, mail: Mail, question: Ask) -> None:
        default = next(iter(question.options))
        named = (option for option in question.options if re.search(rf"\b{re.escape(option)}\b", mail.text, re.I))
        choice = next(named, default)
        edit = question.options[choice]
        steps = (Decision("trade_off", question.question, choice, f"The owner answered: {one_line(mail.text)}"), edit)
        work = self.stage.work_on(self._task) if self._task else None
        if work and _going_on_with(default) in work.remaining:
            work.remaining.remove(_going_on_with(default))
            work.remaining.remove(question.options[default])
            work.remaining.extendleft(reversed(steps))
            self.voice.reply(mail, f"Thanks. Of the options in my script, I take “{choice}”.")
        elif choice == default:
            self.voice.reply(mail, f"Thanks. I had gone on with “{default}”, and will leave it so.")
        else:
            draft = TaskDraft(name=f"Change to “{choice}”", areas=(edit.path,))
            self.stage.add_job(Job(draft, self.name, (*steps, HandIn(f"Changed to “{choice}”.", tokens=2_000))))
            self.voice.call("split_tasks", tasks=[draft.model_dump(exclude_none=True)])
            self.voice.reply(mail, f"I had gone on with “{default}”, so I have added a task for “{choice}”.")
        self._rest(_GLANCE)

    def _take_notice(self, mail: Mail) -> None:
        """It acts on what the person did in the commit that sent the notice."""
        board = self.stage.store.read()
        sent_at = board.message(mail.id).time
        lately = board.history.events(types=("task.rejected", "budget.raised"), actor=HUMAN, last=50)
        for cause in (event for event in lately if event.time == sent_at):
            if cause.type == "task.rejected" and mail.task_id:
                findings = cause.data["findings"]
                self._change_course(
                    board.task(mail.task_id), findings, Milestone(f"Reworking: {one_line(findings, 80)}")
                )
            elif cause.type == "budget.raised" and self._refused_spawns:
                self.spawn(self._refused_spawns.pop())


def _going_on_with(default: str) -> Milestone:
    return Milestone(f"No answer yet, so I go on with “{default}”")
