"""Splits a Markdown file into blocks of prose, headings, code and comments."""

import re
from collections.abc import Iterator
from typing import Literal, NamedTuple

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, fence, html_block, paragraph
from markdown_it.token import Token

from flybridge.model.errors import InvalidError

DEEPEST = 100
_FRONT_MATTER = re.compile(r"\A\s*(---|\+\+\+)[ \t]*\n(?:#.*\n|\n)*[\w\"-]+ ?[:=].*\n(?:.*\n)*?\1[ \t]*$", re.MULTILINE)
_HARD_SPACE_AFTER_A_MARKER = re.compile(r"^([ \t]*(?:[-*+]|[0-9]+[.)]|#+))\xa0", re.MULTILINE)  # as pasted from a page
_LITERAL_HTML = re.compile(r"<!--|<pre\b", re.IGNORECASE)


class Block(NamedTuple):
    kind: Literal["prose", "heading", "code", "comment"]
    line: int  # the number of its first line, counted from 1
    lines: list[str]  # exactly as in the file
    text: str = ""  # the text of a heading or code block, without the markup around it
    level: int = 0  # a heading's level
    unclosed: bool = False

    @property
    def numbers(self) -> range:
        return range(self.line, self.line + len(self.lines))


def blocks_of(text: str) -> Iterator[Block]:
    """Yield blocks that cover every line of the text. Front matter is replaced by empty lines.

    A paragraph is one block. A line outside any paragraph, heading, code or comment is a prose block by itself.
    """
    text = _FRONT_MATTER.sub(lambda found: "\n" * found[0].count("\n"), re.sub(r"\r\n?", "\n", text))
    text = _HARD_SPACE_AFTER_A_MARKER.sub(r"\1 ", text)
    lines, covered = text.split("\n"), 0
    for token, following in _with_next(_parser().parse(text)):
        start, end = token.map or (0, 0)
        if token.nesting == 1 and token.level > 2 * DEEPEST:
            raise too_deep(start + 1)
        if block := _block(token, following, start, lines[start:end]):
            yield from (Block("prose", number + 1, [lines[number]]) for number in range(covered, start))
            yield block
            covered = end
    yield from (Block("prose", number + 1, [lines[number]]) for number in range(covered, len(lines)))


def too_deep(line: int) -> InvalidError:
    return InvalidError(f"Line {line} of the plan is nested more than {DEEPEST} levels deep. Flatten that list.")


def _with_next(tokens: list[Token]) -> Iterator[tuple[Token, Token]]:
    return zip(tokens, [*tokens[1:], *tokens[-1:]], strict=True)


def _block(token: Token, following: Token, start: int, lines: list[str]) -> Block | None:
    match token.type:
        # A checkbox line with `---` below it parses as a heading, but is a task followed by a horizontal rule.
        case "heading_open" if token.markup != "-" or not re.search(r"\[.\] ", following.content):
            return Block("heading", start + 1, lines, following.content, int(token.tag[1]))
        case "paragraph_open":
            return Block("prose", start + 1, lines)
        case "fence":
            closed = len(lines) > 1 and lines[-1].lstrip(" \t>").startswith(token.markup)
            return Block("code", start + 1, lines, token.content, unclosed=not closed)
        case "html_block":
            return Block("comment", start + 1, lines, unclosed=not re.search(r"(?i)-->|</pre>", token.content))
    return None


def _parser() -> MarkdownIt:
    # The parser silently skips text nested beyond its limit, so its limit is above ours. A list counts as two levels.
    parser = MarkdownIt("commonmark", {"maxNesting": 2 * DEEPEST + 4})
    parser.disable(["inline", "code"])  # in a plan, four spaces are a deep indent far more often than they are code
    parser.block.ruler.at("html_block", _literal_html, {"alt": ["paragraph", "reference", "blockquote"]})
    parser.block.ruler.at("fence", _fence, {"alt": ["paragraph", "reference", "blockquote", "list"]})
    parser.block.ruler.at("paragraph", _paragraph)
    return parser


def _paragraph(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parse a paragraph, and end it at a code fence or a comment however deeply that is indented.

    Authors often align a fence with the text of the checkbox above it.
    """
    enders, last = state.md.block.ruler.getRules("paragraph"), state.lineMax
    parent_type, state.parentType = state.parentType, "paragraph"
    lines = range(start + 1, last)
    stop = next(
        (line for line in lines if state.isEmpty(line) or any(ends(state, line, last, True) for ends in enders)), last
    )
    state.parentType, state.lineMax = parent_type, stop
    paragraph(state, start, stop, silent)
    state.lineMax = last
    return True


def _fence(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parse a code fence. In a fence marked as Markdown, inner fences of the same length do not end the outer one."""
    if not fence(state, start, end, silent):
        return False
    if silent or state.tokens[-1].info.strip() not in ("md", "markdown") or state.tokens[-1].markup != "```":
        return True
    depth = 1
    for line in range(start + 1, end):
        text = _stripped_line(state, line)
        if text.startswith("```"):
            is_set_off = _stripped_line(state, line - 1).rstrip("*")[-1:] in ("", ":") and not state.isEmpty(line + 1)
            if text.strip("`") or (is_set_off and depth == 1):
                depth += 1
            else:
                depth -= 1
        if not depth:
            state.line, state.tokens[-1].map = line + 1, [start, line + 1]
        if depth in (0, 3):  # at depth 3 a fence was probably left open, so CommonMark's reading is kept
            break
    return True


def _stripped_line(state: StateBlock, line: int) -> str:
    return state.src[state.bMarks[line] : state.eMarks[line]].strip()


def _literal_html(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parse an HTML block only if it is a comment or a `<pre>`.

    Other tags, such as `<details>`, would swallow a list that follows without an empty line.
    """
    is_literal = _LITERAL_HTML.match(state.src, state.bMarks[start] + state.tShift[start])
    return bool(is_literal) and html_block(state, start, end, silent)
