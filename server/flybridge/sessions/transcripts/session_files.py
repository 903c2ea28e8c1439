"""Reading the sessions in a file that the person names. The file's content tells which host wrote it."""

from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice
from pathlib import Path

from flybridge.hosts.transcript_entries import Entry
from flybridge.hosts.transcript_files import all_lines, open_file
from flybridge.hosts.transcript_reader import Reader, all_readers, parsed_line
from flybridge.model.effort import total
from flybridge.model.errors import InvalidError
from flybridge.sessions.costs.bills import with_bill
from flybridge.sessions.costs.model_prices import PriceList
from flybridge.sessions.session_summary import SessionSummary, summarise

_LINES_TO_RECOGNISE = 200


def sessions_in(file: Path, prices: PriceList) -> list[SessionSummary]:
    """Return each session in a transcript or a host's database, with its sub-agents' cost and test runs."""
    try:
        host, reader, paths = _recognise(file)
        return [_with_sub_agents(host, reader, path, prices) for path in paths]
    except OSError as error:
        raise InvalidError(f"Cannot read {file}: {error.strerror or error}.") from error


def entries_in(file: Path) -> tuple[str, list[Entry]]:
    """Return the name of the host that wrote a transcript, and the entries of the file's first session."""
    host, reader, paths = _recognise(file)
    return host, list(_entries(reader.of(paths[0], "", {}), paths[0]))


def _recognise(file: Path) -> tuple[str, type[Reader], list[Path]]:
    """Return the host that wrote the file, its reader, and the path of each session in the file."""
    open_file(file).close()  # raises for a file that is missing, or is a folder or a pipe
    readers = all_readers()
    for host, reader in readers.items():
        if sessions := reader.sessions_in(file):
            return host, reader, sessions
    for host, reader in readers.items():
        if _is_written_by(reader, file):
            return host, reader, [file]
    if not file.stat().st_size:
        raise InvalidError(f"{file} is empty, so it is no transcript.")
    raise InvalidError(f"{file} is no transcript: none of its first lines is one that {_either(readers)} writes.")


def _either(readers: dict[str, type[Reader]]) -> str:
    *others, last = readers
    return f"{', '.join(others)} or {last}"


def _is_written_by(reader: type[Reader], file: Path) -> bool:
    with suppress(OSError), closing(reader.open(file)) as transcript:  # a database's reader opens no other file
        for raw in islice(all_lines(transcript), _LINES_TO_RECOGNISE):
            with suppress(ValueError, TypeError):
                line = parsed_line(raw)
                if isinstance(line, dict) and reader.recognises(line):
                    return True
    return False


def _with_sub_agents(host: str, reader: type[Reader], path: Path, prices: PriceList) -> SessionSummary:
    session = _summary_of(host, reader.of(path, "", {}), path, prices)
    session.id = session.id or path.stem
    session.project = session.project or reader.folder_beside(path)
    beside = reader.title_beside(path, session.id)
    if beside and beside.replaces(session.host_title):
        session.host_title = beside
    below = [_summary_of(host, reader.of(file, id, {}), file, prices) for file, id in reader.sub_agents_of(path)]
    sub_agents = total(one.effort for one in below)
    if session.bill and not session.effort.drift:
        session.effort = with_bill(session.effort, session.bill, sub_agents)
    if sub_agents:
        session.effort = (session.effort + sub_agents).model_copy(update={"drift": session.effort.drift})
        session.tests = sorted(
            (run for one in (session, *below) for run in one.tests), key=lambda run: run.time or float("inf")
        )
    return session


def _summary_of(host: str, reader: Reader, path: Path, prices: PriceList) -> SessionSummary:
    summary = summarise(host, _entries(reader, path), prices)
    is_partial = reader.has_miscounted or bool(reader.drift)
    summary.effort = summary.effort.model_copy(update={"partial": is_partial, "drift": reader.drift})
    return summary


def _entries(reader: Reader, path: Path) -> Iterator[Entry]:
    with closing(reader.open(path)) as transcript:
        for line in all_lines(transcript):
            yield from reader.read(line)
