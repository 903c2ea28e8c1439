"""The flags on a work's lines: those in its diff, and secrets in the ignored files that it wrote."""

from collections import Counter
from collections.abc import Sequence
from zlib import crc32

from flybridge.authorship import written_words
from flybridge.changes import added_secrets
from flybridge.changes.added_secrets import Secret, content_of
from flybridge.evidence.rules import marks, weakened_tests
from flybridge.evidence.work_facts import WorkFacts
from flybridge.model.diff import FileDiff
from flybridge.model.evidence_words import FLAG_LABELS
from flybridge.model.hunks import hunks_of
from flybridge.model.work_evidence import Flag

KINDS = ("secret", "test_weakened", "ci_changed", "dependency")
_MOST_OF_A_KIND = 20


def marks_in(files: Sequence[FileDiff]) -> list[Flag]:
    return [*weakened_tests.weakened_in(files), *marks.ci_changes_in(files), *marks.dependency_changes_in(files)]


def weakened_along_the_way(files: Sequence[FileDiff], earlier: Sequence[Flag], own: Sequence[Flag]) -> list[Flag]:
    """Return the flags of a work's parts whose lines its patch still adds, renumbered, unless it has its `own` there.

    A test that one turn wrote and the next weakened looks like any new test in the patch of the whole.
    """
    taken, found = {(flag.file, flag.line) for flag in own}, []
    for flag in (flag for flag in earlier if flag.kind == "test_weakened"):
        what = flag.text.partition(": ")[0]
        hunks = (hunk for file in files if file.path == flag.file for hunk in hunks_of(file))
        added = (line for hunk in hunks for line in hunk.lines if line.sign == "+")
        added = (line for line in added if line.text.strip()[:4] in flag.text)  # since making a mark is slow
        again = (marks.mark(flag.kind, flag.file or "", line.number, f"{what}: {line.text}") for line in added)
        same = next((one for one in again if one.text == flag.text), None)
        if same and (same.file, same.line) not in taken and not what.startswith("removed"):
            found.append(same)
    return found


def flags_by_file(files: Sequence[FileDiff]) -> list[list[Flag]]:
    """Return the flags on each file of any patch, numbered as that patch is. Nothing is read from the disk."""
    by_path: dict[str | None, list[Flag]] = {}
    for flag in _in_patch(files):
        by_path.setdefault(flag.file, []).append(flag)
    times_listed = Counter(file.path for file in files)
    flags = []
    for file in files:
        own = by_path.get(file.path, [])
        if own and times_listed[file.path] > 1:  # as in an agent's diff, where each part has its own numbers
            own = [flag for flag in _in_patch([file]) if flag in own]
        flags.append(own)
    return flags


def secrets_of(work: WorkFacts, files: Sequence[FileDiff]) -> list[Flag]:
    """Return a flag for each secret that the work has written and that its file still holds."""
    secrets = added_secrets.still_in(work.checkout, added_secrets.in_patch(files))
    flags = [_flag_for(work, secret, "") for secret in secrets]
    for path in ignored_files_of(work):
        written = work.journal.written_words[path]
        digests = {digest for task_id in work.ids for digest in written.get(task_id, ())}
        for secret in added_secrets.in_content(path, content_of(work.checkout / path)):
            if written_words.is_among(secret.value.decode(errors="replace"), digests):
                flags.append(_flag_for(work, secret, ", in a file that git ignores"))
    return flags


def still_standing(work: WorkFacts, flags: Sequence[Flag]) -> list[Flag]:
    """Return earlier flags of a work whose diff cannot be read now, without the secrets that have left their files."""
    paths = {flag.file for flag in flags if flag.kind == "secret" and flag.file}
    present = (one for path in paths for one in added_secrets.in_content(path, content_of(work.checkout / path)))
    identities = {_flag_for(work, secret, "").identity for secret in present}
    return [flag for flag in flags if flag.kind != "secret" or flag.identity in identities]


def ignored_files_of(work: WorkFacts) -> list[str]:
    return sorted(path for path, by_task in work.journal.written_words.items() if not work.ids.isdisjoint(by_task))


def in_order(flags: Sequence[Flag]) -> tuple[Flag, ...]:
    """Return the flags in the order in which to review them, each once, and not too many of a kind."""
    distinct = {(flag.kind, flag.file, flag.identity or (flag.line, flag.text)): flag for flag in reversed(flags)}
    ordered = sorted(distinct.values(), key=lambda flag: (flag.file or "", flag.line or 0, flag.identity))
    by_kind = ([flag for flag in ordered if flag.kind == kind] for kind in FLAG_LABELS)
    return tuple(flag for some in by_kind for flag in some[:_MOST_OF_A_KIND])


def _in_patch(files: Sequence[FileDiff]) -> list[Flag]:
    return [*map(_plain_flag_for, added_secrets.in_patch(files)), *marks_in(files)]


def _flag_for(work: WorkFacts, secret: Secret, remark: str) -> Flag:
    # Sixteen bits tell one secret from the next, and give neither away.
    place = crc32(str(work.checkout / secret.path).encode(errors="replace"))
    identity = f"{place:08x} {crc32(secret.value) & 0xFFFF:04x}"
    flag = _plain_flag_for(secret)
    return flag.model_copy(update={"text": flag.text + remark, "identity": identity})


def _plain_flag_for(secret: Secret) -> Flag:
    text = f"holds what looks like a secret ({secret.shape})"
    return Flag(kind="secret", file=secret.path, line=secret.line, text=text)
