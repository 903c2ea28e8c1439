"""Making a change to a file again, in a later version of it, and keeping all that was written since."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from flybridge.authorship import alignment
from flybridge.authorship.alignment import Block
from flybridge.model.contents import LINK, File, file_of, is_cut, is_mode, is_text, lines_of, with_line_endings_of
from flybridge.wipes.likeness import share_among, words_in


class Carried(NamedTuple):
    file: File | None
    has_both: bool = False  # a place was changed in two ways, and now has the new lines of both
    fits: bool = True  # False if the change cannot be made without a loss. `file` is then the present one


def carry_over(base: File | None, changed: File | None, present: File | None) -> Carried:
    """Return `present` with the change from `base` to `changed` made in it. What it has already is not made twice."""
    if present in (changed, None) or with_endings_of(base, present) == base:
        return Carried(changed)
    if changed == base:
        return Carried(present)
    assert present
    if changed is None or any(map(is_whole, (base, changed, present))):
        return Carried(present, fits=False)
    base, changed = with_endings_of(present, base), with_endings_of(present, changed)
    assert changed
    mode = present.mode
    if base and base.mode == present.mode:
        mode = changed.mode
    lines, has_both = _merged(
        *([line for line in lines_of(one) if not is_mode(line)] for one in (base, changed, present))
    )
    kept = [line for line in lines[:-1] if not is_cut(line)] + lines[-1:]
    return Carried(file_of([*lines_of(File(mode, b"")), *kept]), has_both)


def with_endings_of(like: File | None, file: File | None) -> File | None:
    """Return a file with the line endings of `like`, if one has only CRLF and the other none, as after a checkout."""
    if like is None or file is None or is_whole(like) or is_whole(file):
        return file
    if (b"\r\n" in like.content) == (b"\r\n" in file.content) or not _has_one_ending(like) or not _has_one_ending(file):
        return file
    return file._replace(content=with_line_endings_of(like.content, file.content))


def _has_one_ending(file: File) -> bool:
    return b"\n" in file.content and file.content.count(b"\r\n") in (0, file.content.count(b"\n"))


def is_whole(file: File | None) -> bool:
    """True for a binary file or a link, which has no lines."""
    if file is None:
        return False
    return file.mode == LINK or any(not (is_text(one) or is_mode(one) or is_cut(one)) for one in lines_of(file)[:2])


def _merged(base: list[bytes], changed: list[bytes], present: list[bytes]) -> tuple[list[bytes], bool]:
    """Return the lines with both sides' changes, and whether some place has different new lines of both."""
    later = list(alignment.blocks(base, present))
    gained = Counter(line.strip() for block in later for line in present[block.new_start : block.new_end])
    removed = {place for block in later for place in range(block.start, block.end)}
    replaced = {place for block in later if not block.is_pure for place in range(block.start, block.end)}
    added = defaultdict[int, list[bytes]](list)
    for block in later:
        added[block.start] = present[block.new_start : block.new_end]
    has_both = False
    for block in alignment.blocks(base, changed):
        removed.update(range(block.start, block.end))
        new = changed[block.new_start : block.new_end]
        if new and _is_there(new, added[block.start], gained):
            continue
        is_written_into = any(block.start < one.start < block.end and one.new_start < one.new_end for one in later)
        has_both |= is_written_into or not base or not replaced.isdisjoint(range(block.start, block.end))
        added[block.start] = _side_by_side(new, added[block.start])
    lines: list[bytes] = []
    for place, line in enumerate(base):
        lines += added.get(place, ())
        if place not in removed:
            lines.append(line)
    return lines + added[len(base)], has_both


def _is_there(new: Sequence[bytes], in_its_place: Sequence[bytes], gained: Counter[bytes]) -> bool:
    """True if these lines have been written again: anywhere if they have words, and otherwise in their own place."""
    if words_in([line for line in new if is_text(line)]):
        return Counter(line.strip() for line in new if line.strip() and is_text(line)) <= gained
    return Counter(new) <= Counter(in_its_place)


def _side_by_side(first: list[bytes], second: list[bytes]) -> list[bytes]:
    """Return two texts for one place after each other or, if one was mostly written again, with each line once."""
    if share_among(first, Counter(second)) <= 0.5:
        return first + second
    lines, copied = [], 0
    for block in [*alignment.blocks(first, second), Block(len(first), len(first), 0, 0)]:
        lines += first[copied : block.end] + second[block.new_start : block.new_end]
        copied = block.end
    return lines
