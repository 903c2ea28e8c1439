"""What a host's transcript tells, in words that are the same for every host. A time is None where it gives none."""

from typing import NamedTuple

from flybridge.model.effort import TokenCount


class Prompt(NamedTuple):
    time: float | None
    text: str
    message_id: int | None = None  # of a message that the person sent through Flybridge


class Words(NamedTuple):
    """What the agent said, as Markdown."""

    time: float | None
    text: str


class Call(NamedTuple):
    time: float | None
    id: str
    tool: str
    target: str  # the command, the path, or whatever else tells it from the tool's other calls
    digest: str = ""  # equal for two calls with the same arguments
    edits: bool = False  # its tool's job is to change files
    shell: bool = False  # the target is a command line


class Result(NamedTuple):
    time: float | None
    call_id: str
    failed: bool | None  # None where the host does not say
    text: str  # the end of the output
    digest: str = ""  # of the whole output
    ran: bool = True  # False if it was refused, or its host found it wrong
    refused: bool = False  # by the person, a rule or a hook, which is no failure
    answer: str = ""  # the person's, to a question


class Usage(NamedTuple):
    """One request to the model, once. One with no context adds output that was not yet known."""

    time: float | None
    model: str
    tokens: TokenCount
    window: int | None = None
    context: int | None = None


class Failure(NamedTuple):
    """The turn ended without an answer."""

    time: float | None
    text: str
    interrupted: bool = False  # by the person, in the host


class Compaction(NamedTuple):
    time: float | None


class Bill(NamedTuple):
    """The host's own figure for the session so far, with its sub-agents."""

    time: float | None
    dollars: float


Entry = Prompt | Words | Call | Result | Usage | Failure | Compaction | Bill
