"""Tools for recording work, and for reading the conversation log."""

from datetime import UTC, datetime, timedelta
from typing import Annotated

from pydantic import Field

from flybridge.board import messages
from flybridge.board.tasks import journal
from flybridge.model.errors import InvalidError
from flybridge.model.event import DecisionCategory, Event, IssueType
from flybridge.model.limits import TEXT_BYTES, Id, Statement, Text
from flybridge.model.record import Document
from flybridge.model.wording import one_line
from flybridge.store.board import Board
from flybridge.tools.arguments import Arguments, OneTask, TaskId
from flybridge.tools.replies import compact, next_offset, page_of, timestamp
from flybridge.tools.tool import Call, tool


class LogDecision(OneTask):
    category: DecisionCategory
    question: Statement
    chosen: Statement
    reasoning: Text
    options_considered: tuple[Text, ...] = ()
    trade_offs: Text = ""
    supersedes: Id | None = Field(None, description="A decision id")


@tool("read")
def log_decision(call: Call, given: LogDecision) -> Document:
    """Record a choice and its reasons, for the person and for later tasks."""
    event = journal.log_decision(call, given.task_id, **given.model_dump(exclude={"agent", "task_id"}))
    return {"decision_id": event.seq, "created_at": timestamp(event.time)}


class LogIssue(OneTask):
    type: IssueType
    description: Statement
    resolution: Text = ""
    requires_human_review: bool = False


@tool("read")
def log_issue(call: Call, given: LogIssue) -> Document:
    """Record a problem. With requires_human_review the person is asked, and the answer comes as mail."""
    event = journal.log_issue(call, given.task_id, **given.model_dump(exclude={"agent", "task_id"}))
    return {"issue_id": event.seq, "created_at": timestamp(event.time)}


class LogMilestone(OneTask):
    message: Statement
    progress: Annotated[float, Field(ge=0, le=100)] | None = None
    metadata: Document | None = None


@tool("read", lean=True)
def log_milestone(call: Call, given: LogMilestone) -> Document:
    """Record a step of progress. The person sees it at once."""
    if given.metadata and len(compact(given.metadata).encode()) > TEXT_BYTES:
        raise InvalidError("metadata: is over 256 KB. Put it in a file and name the file.")
    progress = None if given.progress is None else round(given.progress)
    event = journal.log_milestone(call, given.task_id, given.message, progress, given.metadata)
    return {"milestone_id": event.seq, "created_at": timestamp(event.time)}


class ListConversationLog(Arguments):
    task_id: TaskId | None = None
    start_date: str = ""
    end_date: str = ""
    limit: Annotated[int, Field(ge=1, le=100)] = 20
    offset: Id = 0


@tool("read", only_reads=True)
def list_conversation_log(call: Call, given: ListConversationLog) -> Document:
    """List what has happened, with your mail, newest first. Dates are ISO 8601 and inclusive."""
    board = call.board
    task_id = None
    if given.task_id is not None:
        task_id = board.task(given.task_id).id
    reader = None if messages.mail_is_withheld(call.store.folder.path) else call.name
    total, events = board.history.of_work(
        task_id=task_id,
        after=board.mark(journal.LOG_CLEARED),
        start=_moment("start_date", given.start_date, end=False),
        end=_moment("end_date", given.end_date, end=True),
        limit=given.limit,
        offset=given.offset,
        reader=reader,
    )
    entries = page_of(_entry(board, event) for event in events)
    return {"total": total, "entries": entries, "next_offset": next_offset(given.offset, len(entries), total)}


def _moment(field: str, text: str, *, end: bool) -> float | None:
    """Parse an ISO 8601 date as a Unix time, or return None for "". A date with no zone is in UTC, like the entries.

    With `end`, return the first moment after the given day, second or millisecond, so that the date is included.
    """
    if not text:
        return None
    try:
        moment = datetime.fromisoformat(text.strip())
        if end:
            moment += _precision(text.strip())
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        raise InvalidError(
            f"{field}: '{one_line(text, 40)}' is not a date. Write 2026-01-31 or 2026-01-31T09:30:00Z."
        ) from None


def _precision(date: str) -> timedelta:
    if len(date) <= len("2026-01-31"):
        return timedelta(days=1)
    if "." in date:
        return timedelta(milliseconds=1)
    return timedelta(seconds=1)


def _entry(board: Board, event: Event) -> Document:
    if "participant" in event.data:  # an imported entry: its actor is only the importer, not its author
        agent, summary = None, event.summary
    else:
        agent, summary = board.present_name(event.actor), f"{event.type.replace('.', ' ')}: {event.summary}"
    entry: Document = {
        "id": event.seq,
        "timestamp": timestamp(event.time),
        "participant": journal.participant_of(event),
        "agent": agent,
        "summary": summary,
        "task_id": event.task_id,
    }
    if event.type == "message.sent":
        message = board.message(event.data["message_id"])
        entry |= {"message_id": message.id, "to": message.to, "text": message.text}
    return entry


TOOLS = (log_decision, log_issue, log_milestone, list_conversation_log)
