"""Counting the shell commands in transcripts for which the hook loads the guard. They are parsed, and never run."""

from flybridge.hosts.transcript_entries import Call
from flybridge.sessions.transcripts.session_files import entries_in
from flybridge.shell.effects import effects_of


def table(transcripts):
    entries = (entry for file in sorted(transcripts.glob("*.jsonl")) for entry in entries_in(file)[1])
    every = [effects_of(entry.target) for entry in entries if isinstance(entry, Call) and entry.shell]
    discarding = [effects for effects in every if effects.may_discard]
    with_git = [effects for effects in discarding if any(step.words[0] == "git" for step in effects.steps)]
    committing = [effects for effects in every if effects.commits and not effects.may_discard]
    yield "| Shell commands | Figure |\n|---|---|"
    for words, some in (
        ("That can discard, and so leave the common path", discarding),
        ("Those of them that run git", with_git),
        ("Commits, which leave it only while another agent is at work", committing),
    ):
        yield f"| {words} | {len(some) / max(len(every), 1):.1%} ({len(some):,} of {len(every):,}) |"
