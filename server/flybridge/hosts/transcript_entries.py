"""What a host's transcript tells, in words that are the same for every host. A time is None where it gives none."""

from typing import NamedTuple

from flybridge.model.effort import TokenCount


class Opening(NamedTuple):
    """The session that the transcript is of, and the folder in which it was started."""

    time: float | None
    session_id: str
    folder: str


class Title(NamedTuple):
    """The host's name for the session."""

    time: float | None
    text: str
    by_person: bool = False  # the person renamed the session

    def replaces(self, earlier: "Title | None") -> bool:
        """True unless the earlier title is the person's and this one only the host's."""
        return self.by_person or earlier is None or not earlier.by_person


class Prompt(NamedTuple):
    """What the person, or a parent agent, asked for, without the host's wrapping."""

    time: float | None
    text: str
    message_id: int | None = None  # of a message that the person sent through Flybridge


class Words(NamedTuple):
    """What the agent said, as Markdown."""

    time: float | None
    text: str


class Call(NamedTuple):
    """The start of a tool call."""

    time: float | None
    id: str
    tool: str
    target: str  # the whole command, the path, or whatever else tells it from the tool's other calls
    digest: str = ""  # equal for two calls with the same arguments
    edits: bool = False  # its tool's job is to change files
    shell: bool = False  # the target is a command line
    folder: str = ""  # in which that starts, if the transcript tells. It may be relative to the session's
    typed: str = ""  # what it types into a command that still runs, such as an open shell
    typed_into: str = ""  # the id of the call that started that command
    hook_id: str = ""  # the id under which hooks know it, if that is another


class Result(NamedTuple):
    """The host's answer to a tool call."""

    time: float | None
    call_id: str
    failed: bool | None  # None where the host does not say, or the command goes on
    text: str  # the whole output
    ran: bool = True  # False if it was refused, or its host found it wrong
    refused: bool = False  # by the person, a rule or a hook, which is no failure
    answer: str = ""  # the person's, to a question
    goes_on: bool = False  # the command still runs, and `LaterOutput` will tell more of it


class LaterOutput(NamedTuple):
    """News of a command that outlived its call: the agent polled it or read its output, or the host told of its end."""

    time: float | None
    call_id: str  # of the call that started the command
    text: str
    is_whole: bool = False  # the text is all the output so far, and not only what is new
    has_ended: bool = False
    failed: bool | None = None  # by its exit status; None if it has not ended, or was killed


class Terms(NamedTuple):
    """What changes a request's price, apart from its model, its tokens and its date."""

    provider: str = ""
    tier: str = ""  # such as `priority`, `flex` or `batch`; empty for the standard one
    is_fast: bool = False
    region: str = ""  # to which the person has confined inference


class Usage(NamedTuple):
    """One request to the model, once. One with no context adds output that was not yet known."""

    time: float | None
    model: str
    tokens: TokenCount
    window: int | None = None
    context: int | None = None
    request_id: str = ""  # given where the host copies requests into other transcripts without marking them
    terms: Terms = Terms()
    searches: int = 0  # of the web, by the provider, which bills each
    billed_input: int | None = None  # all input tokens of the request, where `context` does not say
    dollars: float | None = None  # the host's own figure for this request


class Failure(NamedTuple):
    """The turn ended without an answer."""

    time: float | None
    text: str
    interrupted: bool = False  # by the person, in the host


class Compaction(NamedTuple):
    """The host replaced the conversation by a summary."""

    time: float | None


class Bill(NamedTuple):
    """The host's own figure for the session so far, with its sub-agents."""

    time: float | None
    dollars: float


Entry = Opening | Title | Prompt | Words | Call | Result | LaterOutput | Usage | Failure | Compaction | Bill
