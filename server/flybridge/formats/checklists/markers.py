"""Parses a task's text into its subject, its label, its tags and the names of the tasks that it waits for."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from flybridge.formats.checklists.outline import Node

_NUMBER = r"[0-9]{1,9}(?:\.[0-9]{1,9})*[a-z]?"
_T_LABEL = rf"T-?{_NUMBER}"
_LABEL = re.compile(
    rf"(?:\[(?P<boxed>{_T_LABEL})\]|(?P<t>{_T_LABEL})|(?:Task|Step|Unit) (?P<named>{_NUMBER})(?=[.:])"
    rf"|(?P<number>(?=[0-9]+\\?[.)]){_NUMBER}))(?:\\?[.)]|[:：])?(?P<star>\\?\*)?(?:\s+(?:[-–—]\s+)?|$|(?=[^\x00-\x7f]))"
)
_TAG = re.compile(r"\[([^\[\]]{1,30})\](?!\()\s*")
_PARALLEL = re.compile(r"(?:^|\s)(?:\[P\]|\(P\))(?=\s|$|\[)")
_CODE = re.compile(r"(?<!`)(`+)[^`]+\1")
_BOLD = re.compile(r"\*\*(?=[\w\[`])([^*]*[^*\s])\*\*")
_COMMENT = re.compile(r"<!--.*?-->")
_FIELD = re.compile(r"[*_]*\w+(?: \w+)?[*_]*[:：][*_]*(?:\s|$)")

# Only these words always state a dependency. The others also begin plain remarks, such as "(after 3 retries)".
_SURE = r"depends\s+on|blocked\s+by"
_WORDS = (
    rf"(?:(?P<sure>{_SURE})|depends|dependenc(?:y|ies)|deps|after|needs|requires"
    r"|depende de|dépend de|abhängig von|зависит от|依赖于?|依賴|依存)(?![a-z])"
)
_IN_BRACKETS = re.compile(rf"[*_]?[(（]{_WORDS}[:：]?(?P<names>[^()（）]*)[)）][*_]?", re.IGNORECASE)
_AS_FIELD = re.compile(rf"^[-*+_>\s]*{_WORDS}[*_]*[:：](?P<names>.*)", re.IGNORECASE)
_IN_SENTENCE = re.compile(
    rf"(?:^[-*+_>\s]*|[.,;—–-]\s+)(?P<sure>{_SURE}):?\s+(?P<names>#?T?-?[0-9](?:[^.;()]|\.[0-9])*)", re.IGNORECASE
)
_SEPARATOR = re.compile(r"[,;&+、，]|\band\b|/(?=T?[0-9])")
_NAME = re.compile(
    rf"(?:(?:tasks?|steps?|units?)\s+)?#?({_T_LABEL}|{_NUMBER})(?:\s*(?:[-–—]|\.\.|to|through)\s*#?({_T_LABEL}|{_NUMBER}))?",
    re.IGNORECASE,
)
_T_NAME = re.compile(rf"(?<![\w/-])({_T_LABEL})(?:\s*[-–—]\s*({_T_LABEL}))?(?![0-9A-Za-z])")
_NOTHING = ("none", "nothing")


class Name(NamedTuple):
    """A reference to a task by its label or subject. If `last` is set, it is a range of labels."""

    first: str
    last: str = ""


class Markers(NamedTuple):
    subject: str
    label: str
    tags: list[str]
    parallel: bool
    optional: bool
    names: list[Name]
    names_all: bool  # the text states the task's dependencies, and every part of that statement was read
    source: str  # the Markdown that the subject was made from
    rest: list[str]  # the lines of the first paragraph that follow the subject


def label_in(node: Node) -> str:
    """Return the label that the node's text seems to begin with, or "".

    The `labels` module decides whether it is a label or only a subject that begins with a number.
    """
    if node.step:
        return node.step.label
    found = _LABEL.match(_without_markup(node.text[0]))
    if not found:
        return ""
    return found["boxed"] or found["t"] or found["named"] or found["number"]


def markers_of(node: Node, label: str) -> Markers:
    wrapped = _subject_line_count(node.text)
    source, rest = " ".join(line.strip() for line in node.text[:wrapped]), node.text[wrapped:]
    text, optional = _without_markup(source), node.optional
    if label and not node.step and (found := _LABEL.match(text)):
        text, optional = text[found.end() :], optional or bool(found["star"])
    text, parallel = _strip(_PARALLEL, text)
    text = text.strip()
    tags = ["P"] if parallel else []
    while label.startswith("T") and (tag := _TAG.match(text)):
        text = text[tag.end() :]
        tags.append(tag[1])

    names: list[Name] = []
    exact: list[bool] = []
    for line in [text, *rest, *node.prose]:
        for clause in _clauses(line):
            named, is_exact = _names(line[slice(*clause.span("names"))], sure=bool(clause["sure"]))
            names += named
            if named or is_exact:
                exact.append(is_exact or bool(clause["sure"]))
            if is_exact and clause.re is _IN_BRACKETS:
                text = text.replace(f" {line[slice(*clause.span())]}", "").removesuffix(line[slice(*clause.span())])
    subject = " ".join(text.split())
    return Markers(subject, label, tags, parallel, optional, names, bool(exact) and all(exact), source, rest)


def _subject_line_count(lines: list[str]) -> int:
    """Return how many of the lines make up the subject.

    The subject ends before a table, an HTML tag, a line such as `Files: …`, or a new sentence.
    """
    for number, line in enumerate(lines[1:], 1):
        is_new_sentence = lines[number - 1].rstrip().endswith((".", "**")) and line[:1].isupper()
        if is_new_sentence or _FIELD.match(line) or line[:1] in "|<":
            return number
    return len(lines)


def _without_markup(text: str) -> str:
    return _strip(_BOLD, _strip(_COMMENT, text)[0])[0].strip()


def _blank_code_spans(text: str) -> str:
    """Replace each code span with as many backticks, so that patterns skip it and offsets stay the same."""
    return _CODE.sub(lambda code: "`" * len(code[0]), text)


def _strip(pattern: re.Pattern[str], text: str) -> tuple[str, bool]:
    """Remove the pattern's matches outside code spans, keeping the text of its first group if it has one.

    Return the new text, and whether anything matched.
    """
    matches = list(pattern.finditer(_blank_code_spans(text)))
    for found in reversed(matches):
        kept = text[slice(*found.span(1))] if pattern.groups else ""
        text = text[: found.start()] + kept + text[found.end() :]
    return text, bool(matches)


def _clauses(line: str) -> Iterator[re.Match[str]]:
    masked = _COMMENT.sub(lambda comment: " " * len(comment[0]), _blank_code_spans(line))
    if as_field := _AS_FIELD.match(masked):
        yield as_field
    else:
        yield from _IN_BRACKETS.finditer(masked)
        yield from _IN_SENTENCE.finditer(masked)


def _names(clause: str, *, sure: bool) -> tuple[list[Name], bool]:
    """Return the tasks that a dependency clause names, and whether the clause holds nothing but labels or "none"."""
    parts = [part for written in _SEPARATOR.split(clause) if (part := written.strip(" \t*_`.\"'“”"))]
    if len(parts) == 1 and parts[0].lower() in _NOTHING:
        return [], True
    plain = [_NAME.fullmatch(part) for part in parts]
    is_exact = bool(parts) and all(plain)
    names = []
    for part, name in zip(parts, plain, strict=True):
        if name and (sure or is_exact):
            names.append(Name(name[1], name[2] or ""))
        elif labels := _T_NAME.findall(part):
            names += [Name(*label) for label in labels]
        elif sure and not _T_NAME.search(clause):  # beside Spec Kit's labels, other words are a remark
            names.append(Name(part))
    return names, is_exact
