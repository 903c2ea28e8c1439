import pytest

from flybridge.model.agent import HUMAN, Agent
from flybridge.model.evidence import Changes, Verdict
from flybridge.model.run import Run
from flybridge.model.task import Task
from flybridge.model.waits import Process
from flybridge.runner.records.merge_rule import Refusals, objection

RUN = Run(task_id=1, token="run-1", supervisor=Process(pid=1, name="python", started=0, space=""))
OWNER = Agent(name="claude-1", run=RUN)
DONE = Task(id=1, subject="Tidy", status="completed", owner="claude-1", result="success", changes=Changes())
PARTIAL = DONE.changed(result="partial_success", summary="Half")
NONE = Refusals()


def approved(task, by):
    return task.changed(verdicts=(Verdict(by=by, approved=True, time=0),))


def asked(task=DONE, owner=OWNER, refusals=NONE, branch="main", all_paused=False):
    return objection(task, owner, refusals, into="main", branch=branch, all_paused=all_paused)


@pytest.mark.parametrize(
    "facts",
    [
        {},
        {"owner": OWNER.changed(control="stopped", run=RUN.model_copy(update={"ending": "stopped"}))},
        {"task": approved(PARTIAL, "verifier")},
        {"task": approved(PARTIAL, HUMAN), "refusals": Refusals(in_host=1, unknown="No transcript.")},
    ],
)
def test_whole_or_judged_work_may_be_merged(facts):
    assert asked(**facts) is None


@pytest.mark.parametrize(
    ("facts", "cause"),
    [
        ({"task": PARTIAL}, "claude-1 reports a partial success: Half"),
        ({"task": approved(PARTIAL, "claude-1")}, "a partial success"),
        ({"refusals": Refusals(denied=1)}, "You denied 1 prompt of claude-1"),
        ({"refusals": Refusals(unanswered=2)}, "2 prompts of claude-1 got no answer"),
        ({"refusals": Refusals(in_host=1), "task": approved(DONE, "verifier")}, "1 call of claude-1 got a refusal"),
        ({"refusals": Refusals(unknown="No transcript.")}, "is unknown. No transcript."),
        ({"task": DONE.changed(changes=Changes(unavailable="No snapshot"))}, "What claude-1 changed is unknown"),
        ({"owner": OWNER.changed(run=None)}, "Flybridge did not start claude-1"),
        ({"owner": None}, "Flybridge did not start claude-1"),
        ({"branch": "experiment", "task": approved(DONE, HUMAN)}, "has left the branch main"),
    ],
)
def test_doubted_or_unknown_work_is_left_to_the_person(facts, cause):
    found = asked(**facts)
    assert (cause in found.cause, found.is_pause) == (True, False)


@pytest.mark.parametrize("facts", [{"all_paused": True}, {"owner": OWNER.changed(control="paused")}])
def test_a_pause_holds_even_approved_work(facts):
    assert asked(approved(DONE, HUMAN), **facts).is_pause
