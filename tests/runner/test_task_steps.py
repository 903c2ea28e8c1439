"""Each case of a started task's course, with no process and no disk."""

from dataclasses import replace

import pytest

from flybridge.model.agent import HUMAN, Agent
from flybridge.model.evidence import Verdict
from flybridge.model.run import Run
from flybridge.model.task import Task
from flybridge.model.waits import Process, Wait
from flybridge.runner import task_steps
from flybridge.runner.task_steps import (
    AwaitReply,
    CloseHost,
    End,
    Exit,
    HandIn,
    InspectWork,
    Merge,
    Prepare,
    ReportPause,
    ReportSilence,
    Rest,
    StartHost,
    TakeBack,
)

TOKEN = "run-1"
RUN = Run(task_id=1, token=TOKEN, supervisor=Process(pid=1, name="python", started=0, space=""))
AGENT = Agent(name="claude-1", host_id=TOKEN, run=RUN)
TASK = Task(id=1, subject="Tidy", status="in_progress", owner="claude-1", branch="flybridge/task-1")
EXITED = Exit(0, "exited")
APPROVAL = Verdict(by=HUMAN, approved=True, time=0)
REJECTION = Verdict(by=HUMAN, approved=False, time=0, summary="Add sugar. It is sour.")


class Walk:
    """A course whose facts the test changes between steps."""

    def __init__(self, **run):
        self.facts = task_steps.Facts(AGENT, RUN.model_copy(update=run), TASK)
        self.memory = task_steps.Memory("Claude Code", most_retries=1)

    def step(self, *, agent=None, run=None, task=None, after=0, **facts):
        """Change the facts, and return the next step, or None for a wait."""
        old = self.facts
        self.facts = replace(
            old,
            agent=old.agent.changed(**agent or {}),
            run=old.run.model_copy(update=run or {}),
            task=old.task.changed(**task or {}),
            now=old.now + after,
            **facts,
        )
        step, self.memory = task_steps.next_step(self.facts, self.memory)
        if isinstance(step, StartHost):
            self.facts = replace(self.facts, run=self.facts.run.model_copy(update={"prompts": 0, "words": None}))
        if step == CloseHost():
            self.facts = replace(self.facts, exit=None)
        return None if step == task_steps.Wait() else step

    def started(self):
        assert (self.step(), self.step()) == (Prepare(), StartHost())
        return self

    def end_turn(self, words="Done", **changes):
        run = {"prompts": 1, "words": words}
        assert self.step(agent={"host_id": "session"}, run=run, exit=EXITED, **changes) == CloseHost()
        return self

    def hand_in(self, status="completed"):
        assert isinstance(self.step(), HandIn)
        self.memory = task_steps.handed_in(self.memory)
        self.facts = replace(self.facts, task=self.facts.task.changed(status=status))
        return self

    def fall_quiet(self, *, prompts=1, **changes):
        """End a turn in a host that stays, and return the step once that has settled."""
        assert self.step(run={"prompts": prompts, "words": "Done"}, **changes) is None
        assert self.step(after=task_steps.SETTLING_SECONDS) is None
        return self.step(after=1)


def test_the_plain_course_ends_with_a_merge():
    walk = Walk(merge_into="main").started()
    assert walk.step(run={"prompts": 1}, after=3_600) is None
    assert walk.end_turn().step() == HandIn(("Done",))
    assert walk.step(task={"status": "completed"}) == Merge("main")
    assert walk.step(task={"branch": ""}) == End("done")


@pytest.mark.parametrize(("status", "merge_into"), [("completed", ""), ("in_review", "main")])
def test_work_that_waits_for_the_person_lets_its_agent_rest(status, merge_into):
    walk = Walk(merge_into=merge_into).started().end_turn().hand_in(status)
    assert (walk.step(), walk.step(agent={"presence": "idle"})) == (Rest(), None)


@pytest.mark.parametrize(
    ("agent", "task", "cause"),
    [
        (AGENT.changed(control="stopped"), TASK, "claude-1 was stopped"),
        (AGENT.changed(run=RUN.model_copy(update={"token": "run-2"})), TASK, "claude-1 was stopped"),
        (AGENT.changed(run=RUN.model_copy(update={"ending": "stopped"})), TASK, "claude-1 was stopped"),
        (AGENT, None, "#1 was taken from claude-1"),
        (AGENT, TASK.changed(owner="bob"), "#1 was taken from claude-1"),
        (AGENT, TASK.changed(removed_in=7), "#1 was taken from claude-1"),
        (AGENT, TASK.changed(status="cancelled"), "#1 was taken from claude-1"),
        (AGENT, TASK.changed(status="failed"), "#1 was taken from claude-1"),  # as by a discard
    ],
)
def test_a_stop_or_the_loss_of_its_task_ends_a_run(agent, task, cause):
    assert task_steps.interruption(TOKEN, agent, task) == End("stopped", cause)


def test_an_agent_may_fail_its_task():
    failed = {"status": "failed", "result": "failed", "reason": "No shelves"}
    assert task_steps.interruption(TOKEN, AGENT, TASK.changed(**failed)) is None
    assert Walk().started().end_turn(task=failed).step() == End("gave_up", "No shelves")


def test_refusals_and_rejections_share_one_bound():
    walk = Walk().started().end_turn("First")
    walk.memory = task_steps.refused(walk.memory, "check sound failed", "BROKEN")
    assert walk.step() == StartHost("refusal", "check sound failed (retry 1 of 1)", "BROKEN")
    assert walk.end_turn("Second").step() == HandIn(("First", "Second"))
    assert walk.step(task={"verdicts": (REJECTION,)}) == End("gave_up", "given up after 2 attempts: Add sugar")


def test_a_rejection_is_told_once():
    walk = Walk().started().end_turn().hand_in("in_review")
    rejected = {"status": "in_progress", "verdicts": (REJECTION,)}
    assert walk.step(task=rejected) == StartHost("rejection", "Add sugar (retry 1 of 1)")
    assert walk.end_turn("Sweet").step() == HandIn(("Sweet",))


def test_a_message_reopens_the_task_and_renews_the_retries():
    walk = Walk(merge_into="main").started().end_turn().hand_in()
    walk.memory = replace(walk.memory, retries=1)
    assert walk.step(mail=4) == TakeBack(4)
    reopened = {"status": "in_progress", "verdicts": (REJECTION,)}
    walk.memory = task_steps.taken_back(walk.memory, TASK.changed(**reopened))
    assert (walk.step(task=reopened), walk.memory.retries) == (StartHost("mail", "the person wrote to it"), 0)
    assert walk.end_turn().step() == HandIn(("Done",))  # although the message is still unread


@pytest.mark.parametrize(
    "reason", [{"agent": {"asking": True}}, {"agent": {"control": "paused"}}, {"task": {"blockedBy": (2,)}}]
)
def test_a_question_a_pause_or_a_new_dependency_delays_the_hand_in(reason):
    walk = Walk().started().end_turn()
    assert (walk.step(**reason), walk.step(agent={"presence": "idle"})) == (Rest(), None)
    assert walk.step(agent={"asking": False, "control": None}, task={"blockedBy": ()}) == HandIn(("Done",))


def test_a_task_that_its_agent_has_handed_in_is_looked_at_for_later_edits_before_a_merge():
    walk = Walk(merge_into="main").started().end_turn(task={"status": "completed"})
    assert (walk.step(), walk.step()) == (TakeBack(), Merge("main"))


@pytest.mark.parametrize(
    ("decision", "then"),
    [
        ({"task": {"status": "completed", "verdicts": (APPROVAL,)}}, Rest()),
        ({"task": {"status": "completed", "branch": ""}, "checkout_is_gone": True}, End("done")),
    ],
)
def test_another_s_verdict_or_merge_closes_a_host_at_work(decision, then):
    walk = Walk().started()
    assert (walk.step(**decision), walk.step()) == (CloseHost(), then)


def test_an_agent_that_approves_its_own_task_may_finish_its_turn():
    own = APPROVAL.model_copy(update={"by": "claude-1"})
    assert Walk().started().step(task={"status": "completed", "verdicts": (own,)}) is None


@pytest.mark.parametrize(
    ("in_window", "prompts", "ended", "then"),
    [
        (False, 0, Exit(1, "exited with 1: No key"), End("unfit", "Claude Code exited with 1: No key")),
        (False, 1, Exit(-9, "was killed", was_killed=True), End("crashed", "Claude Code was killed")),
        (False, 1, Exit(0, "exited", made_calls=True), End("crashed", "Claude Code exited")),
        (True, 1, EXITED, End("stopped", "Claude Code was closed before it had finished")),
        (False, 0, EXITED, HandIn(("",))),
    ],
)
def test_a_host_that_exits_before_its_turn_is_over(in_window, prompts, ended, then):
    walk = Walk(in_window=in_window).started()
    assert (walk.step(run={"prompts": prompts}, exit=ended), walk.step()) == (CloseHost(), then)


def test_an_error_of_the_api_would_befall_any_task():
    walk = Walk(in_window=True).started()
    failed = {"waits": (Wait(id=1, kind="failure", text="rate limit", time=0),)}
    assert (walk.fall_quiet(agent=failed), walk.step()) == (CloseHost(), End("unfit", "Claude Code failed: rate limit"))


def test_a_lost_session_gets_the_same_prompt_in_a_new_one_but_only_once():
    walk, lost = Walk().started().end_turn(), Exit(1, "exited with 1: No conversation")
    rejection = walk.step(task={"verdicts": (REJECTION,)})
    assert (walk.step(exit=lost), walk.step()) == (CloseHost(), replace(rejection, new_session=True))
    assert (walk.step(exit=lost), walk.step().ending) == (CloseHost(), "unfit")


def test_a_turn_that_never_got_its_prompt_is_not_handed_in():
    walk = Walk(in_window=True).started()
    assert (walk.fall_quiet(prompt_is_waiting=True), walk.step().ending) == (CloseHost(), "crashed")


def test_silent_hooks_are_reported_once_and_then_called_off():
    walk = Walk().started()
    steps = [
        walk.step(after=task_steps.UNHEARD_SECONDS),
        walk.step(after=1),
        walk.step(),
        walk.step(run={"prompts": 1}),
    ]
    assert steps == [None, ReportSilence(is_silent=True), None, ReportSilence(is_silent=False)]


def test_a_host_that_lingers_is_closed_once_its_sub_agents_rest_too():
    walk = Walk().started()
    assert walk.fall_quiet(is_anyone_active=True) is None
    assert walk.step(after=3_600) is None
    assert walk.fall_quiet(is_anyone_active=False) is None
    assert (walk.step(after=task_steps.EXIT_SECONDS), walk.step()) == (CloseHost(), HandIn(("Done",)))


@pytest.mark.parametrize(("has_worked", "then"), [(True, CloseHost()), (False, AwaitReply())])
def test_a_window_closes_only_if_a_file_was_changed(has_worked, then):
    walk = Walk(in_window=True).started()
    assert walk.fall_quiet() == InspectWork()
    walk.memory = task_steps.inspected(walk.memory, has_worked=has_worked)
    assert walk.step() == then


@pytest.mark.parametrize("reason", [{"prompts": 2}, {"agent": {"asking": True}}, {"agent": {"turn": "interrupted"}}])
@pytest.mark.parametrize("news", [{"mail": 3}, {"task": {"verdicts": (REJECTION,)}}, {"exit": EXITED}])
def test_a_window_stays_open_for_the_person_until_there_is_news(reason, news):
    walk = Walk(in_window=True).started()
    assert (walk.fall_quiet(**reason), walk.step(after=3_600), walk.step(**news)) == (AwaitReply(), None, CloseHost())


def test_each_turn_in_a_window_goes_to_the_queue_and_a_hook_may_wake_it():
    walk = Walk(in_window=True).started()
    assert (walk.fall_quiet(prompts=2), walk.fall_quiet(prompts=3)) == (AwaitReply(), AwaitReply())
    assert walk.step(mail=3, agent={"wakeable": True}) is None


def test_nothing_is_set_up_started_or_resumed_during_a_pause_of_all():
    walk = Walk()
    pause = {"agent": {"control": "paused"}, "all_paused": True}
    resume = {"agent": {"control": None}, "all_paused": False}
    assert (walk.step(**pause), walk.step(), walk.step(**resume), walk.step()) == (
        *(ReportPause(), None),
        *(Prepare(), StartHost()),
    )
    walk.end_turn()
    assert (walk.step(task={"verdicts": (REJECTION,)}, **pause), walk.step()) == (ReportPause(), None)
    assert walk.step(**resume).occasion == "rejection"


def test_an_agent_that_is_resumed_alone_works_but_is_not_merged():
    walk = Walk(merge_into="main").started().end_turn(all_paused=True).hand_in()
    assert (walk.step(), walk.step(agent={"presence": "idle"}), walk.step()) == (Rest(), ReportPause(), None)
    assert walk.step(all_paused=False, agent={"control": "paused"}) is None
    assert walk.step(agent={"control": None}) == Merge("main")
