"""Tools for reading the board."""

from typing import Annotated, Literal

from pydantic import Field

from flybridge.board import decisions, messages, standing_rules
from flybridge.board.agents import presence
from flybridge.board.overview import agent_row
from flybridge.model.agent import HUMAN
from flybridge.model.errors import InvalidError
from flybridge.model.event import DECISION, MILESTONE, Event, Hit
from flybridge.model.limits import Id, Statement
from flybridge.model.record import Document
from flybridge.model.task import Status, Task
from flybridge.model.wording import one_line
from flybridge.store.board import Board
from flybridge.tools.arguments import Arguments, OneTask
from flybridge.tools.replies import next_offset, page_of, superseded, task_with_records, whole_task
from flybridge.tools.tool import Call, tool


class ListTasks(Arguments):
    status: Literal["all", "ready", Status] = "all"
    workflow_id: Id | None = None
    owner: str | None = None
    limit: Annotated[int, Field(ge=1)] = 50
    offset: Id = 0
    observed: bool = Field(False, description="Also work that no agent declared")


@tool("read", lean=True, only_reads=True)
def list_tasks(call: Call, given: ListTasks) -> Document:
    """List tasks, a line each. ready means pending with nothing to wait for, best first."""
    board = call.board
    if given.workflow_id is not None:
        board.workflow(given.workflow_id)
    owner = given.owner and board.name_meant(given.owner)
    limit = min(given.limit, 1_000)
    lines = page_of(
        board.lines(
            given.status,
            workflow_id=given.workflow_id,
            owner=owner,
            limit=limit,
            offset=given.offset,
            observed_too=given.observed,
            pieces_too=given.observed,
        )
    )
    total = board.count(
        given.status, workflow_id=given.workflow_id, owner=owner, observed_too=given.observed, pieces_too=given.observed
    )
    return {"total": total, "tasks": lines, "next_offset": next_offset(given.offset, len(lines), total)}


class GetTaskDetail(OneTask):
    full: bool = Field(False, description="Do not cut a long reply")


@tool("read", only_reads=True)
def get_task_detail(call: Call, given: GetTaskDetail) -> Document:
    """Get one task with its decisions, issues and milestones."""
    board, task = call.board, call.board.task(given.task_id)
    if given.full:
        return {"task": whole_task(board, task)}
    return {"task": task_with_records(board, task)}


class QueryTask(Arguments):
    query: Statement
    is_id: bool = False
    page: Annotated[Id, Field(ge=1)] = 1
    page_size: Annotated[int, Field(ge=1, le=20)] = 5


@tool("read", only_reads=True)
def query_task(call: Call, given: QueryTask) -> Document:
    """Search tasks, decisions and issues, cleared ones too. Every word must occur."""
    board, offset, is_exact = call.board, (given.page - 1) * given.page_size, True
    if given.is_id:
        hits = []
        if task := board.find_task(given.query):
            hits.append(Hit("task", task.id))
        total = len(hits)
    elif (matches := board.history.count_matches(given.query, offset)) is not None:
        total, is_exact = matches
        hits = board.history.search(given.query, call.store.now(), given.page_size, offset)
    else:
        raise InvalidError("query: has no word to search for. Give letters or digits.")
    counts: Document = {"total": total, "page": given.page, "pages": -(-total // given.page_size)}
    if not is_exact:
        counts["total_is_lower_bound"] = True
    return counts | {"results": [_result(board, hit) for hit in hits]}


def _result(board: Board, hit: Hit) -> Document:
    if hit.kind == "event" and (event := board.history.event(hit.id)):
        why = event.data.get("reasoning") or event.data.get("resolution") or ""
        kind = event.type.partition(".")[0]
        found = {"type": kind, "id": event.seq, "task_id": event.task_id, "name": event.summary, "text": one_line(why)}
        return found | superseded(board, event)
    task = board.get(Task, hit.id)
    assert task
    result: Document = {"type": "task", "id": task.id, "task_id": task.id, "name": task.subject, "status": task.status}
    result["text"] = one_line(task.summary or task.description)
    if task.removed_in:
        result["cleared"] = True
    return result


class GetContext(Arguments):
    workflow_id: Id | None = None


@tool("read", only_reads=True)
def get_context(call: Call, given: GetContext) -> Document:
    """Get your bearings at the start or after losing context: your tasks, the team, abandoned and ready tasks, recent
    decisions and open questions."""
    presence.refresh(call.store)
    board, only = call.board, given.workflow_id
    mine = [task for status in ("in_progress", "in_review") for task in board.tasks(status, owner=call.name, limit=5)]
    abandoned = [task for task in board.interrupted() if only in (None, task.workflow_id) and _is_abandoned(call, task)]
    workflows = board.open_workflows(limit=5) if only is None else [board.workflow(only)]
    recent = decisions.current(board, board.history.events(types=[DECISION], workflow_id=only, last=8))
    reply: Document = {"agent": call.name}
    if rules := standing_rules.for_briefing(call):
        reply["rules"] = rules
    return reply | {
        "your_tasks": [_own_task(board, task) for task in mine],
        "workflows": [
            {"id": w.id, "name": w.name, "mode": w.mode, "status": w.status_given(board.tally(w.id))} for w in workflows
        ],
        "counts": board.tally(only).statuses,
        "team": [
            agent_row(board, agent).model_dump(exclude={"host_id", "phase"}) for agent in board.agents() if agent.live
        ],
        "abandoned": [task.line() for task in abandoned[:10]],
        "ready": board.lines("ready", workflow_id=only, limit=10),
        "decisions": [_decision_line(event) for event in recent if not decisions.is_gone(board, event)],
        "open_questions": [
            {"id": question.id, "from": question.sender, "text": one_line(question.text)}
            for question in messages.open_questions(board)[:10]
        ],
    }


def _is_abandoned(call: Call, task: Task) -> bool:
    owner = call.board.find_agent(task.owner)
    return task.owner != call.name and not (owner and owner.live)


def _decision_line(event: Event) -> str:
    line = event.summary
    if event.task_id is not None:
        line = f"#{event.task_id}: {line}"
    if event.actor == HUMAN:
        line += " (the person)"
    return line


def _own_task(board: Board, task: Task) -> Document:
    milestones = board.history.events(task_id=task.id, types=[MILESTONE], last=5)
    document: Document = {
        "id": task.id,
        "name": task.subject,
        "status": task.status,
        "description": one_line(task.description, 600),
        "milestones": [milestone.summary for milestone in milestones],
    }
    if task.worktree:
        document["worktree"] = task.worktree
    return document


TOOLS = (list_tasks, get_task_detail, query_task, get_context)
