"""An agent's Markdown as lines. A link shows its address and cannot be clicked, and HTML is shown as plain text."""

from collections.abc import Iterable, Sequence
from itertools import zip_longest

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode as Node

from flybridge.model.wording import inert
from flybridge_tui.dashboard.drawing.code import LONGEST, code, file_in
from flybridge_tui.dashboard.drawing.line import Line, fit, flowed, joined, led, tinted, width_of

_PARSER = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"])
_PARSER.parse("> *a*")  # it compiles its rules on first use, which two threads must not do at once
_ROLES = {"strong": "bold", "em": "italic", "s": "strike", "link": "accent"}
_NARROWEST = 16  # cells, below which nothing is indented further
_DEEPEST = 18  # the parser drops whatever lies deeper than 20 levels
_MOST_TOKENS = 10_000  # a few lines can make a table of any number of cells
_COLUMN = 8  # cells that each column of a table must be able to have


def rendered(text: str, width: int) -> list[Line]:
    """Render Markdown as lines. A text that is too large or too deeply nested is only wrapped."""
    text = inert(text.replace("\r\n", "\n")).expandtabs(4)
    tokens = _PARSER.parse(text)
    if len(tokens) > _MOST_TOKENS or any(
        one.level > _DEEPEST for token in tokens for one in (token, *(token.children or ()))
    ):
        return flowed([(text, "")], width)
    return _blocks(Node(tokens).children, width)


def _blocks(nodes: Sequence[Node], width: int, *, tight: bool = False) -> list[Line]:
    lines: list[Line] = []
    for node in nodes:
        if lines and not tight:
            lines.append([])
        lines += _block(node, max(width, _NARROWEST))
    return lines


def _block(node: Node, width: int) -> list[Line]:
    match node.type:
        case "heading":
            role = "bold accent" if node.tag < "h3" else "bold"
            return flowed(_inline(node.children, role), width)
        case "bullet_list" | "ordered_list":
            return _list(node, width)
        case "blockquote":
            return [[("│ ", "faint"), *tinted(line, "muted")] for line in _blocks(node.children, width - 2)]
        case "fence" | "code_block":
            return _code(node, width)
        case "table":
            return _table(node, width)
        case "hr":
            return [[("─" * width, "faint")]]
    return flowed(_inline(node.children, ""), width)


def _inline(nodes: Iterable[Node], role: str) -> Line:
    line: Line = []
    for node in nodes:
        if node.type in ("softbreak", "hardbreak"):  # agents write for a terminal, which keeps every line break
            line.append(("\n", ""))
        elif node.type == "text":
            line.append((inert(node.content), role))
        elif node.type == "code_inline":
            line.append((inert(node.content), f"{role} teal"))
        else:
            inner = _inline(node.children, f"{role} {_ROLES.get(node.type, '')}")
            address = _PARSER.normalizeLinkText(str(node.attrs.get("href") or node.attrs.get("src") or ""))
            line += inner
            if address and address != "".join(text for text, _ in inner):
                line.append((f" ({inert(address)})", "faint"))
    return line


def _list(node: Node, width: int) -> list[Line]:
    if node.type == "bullet_list":
        marks = ["•"] * len(node.children)
    else:
        first = int(node.attrs.get("start", 1))
        marks = [f"{first + place}." for place in range(len(node.children))]
    indent = len(marks[-1]) + 1
    return [
        line
        for mark, item in zip(marks, node.children, strict=True)
        for line in led([(f"{mark:>{indent - 1}} ", "muted")], _blocks(item.children, width - indent, tight=True))
    ]


def _code(node: Node, width: int) -> list[Line]:
    file, lines = file_in(node.info.strip().partition(" ")[0]), []
    for text in node.content.removesuffix("\n").split("\n"):
        coloured = [(text, "")]
        if file and len(text) <= LONGEST:
            coloured = code(file, text, None, "")
        lines += [tinted(fit([(" ", ""), *part], width), "linked") for part in flowed(coloured, width - 2)]
    return lines


def _table(node: Node, width: int) -> list[Line]:
    """Lay a table out in columns. If they cannot fit, each row becomes a line of running text."""
    head, *body = [[_cell(cell) for cell in row.children] for part in node.children for row in part.children]
    room = width - 2 * (len(head) - 1)
    widths = [min(width, max(1, *map(width_of, column))) for column in zip(head, *body, strict=True)]
    if sum(min(cells, _COLUMN) for cells in widths) > room:
        return [line for row in (head, *body) for line in flowed(joined(row), width)]
    while sum(widths) > room:
        widths[widths.index(max(widths))] -= 1
    rule = [("  ".join("─" * cells for cells in widths), "faint")]
    return [*_row(head, widths), rule, *(line for row in body for line in _row(row, widths))]


def _cell(node: Node) -> Line:
    role = "bold" if node.type == "th" else ""
    return _inline(node.children, role)


def _row(cells: list[Line], widths: list[int]) -> list[Line]:
    columns = [flowed(cell, width) for cell, width in zip(cells, widths, strict=True)]
    return [
        joined((fit(part or [], width) for part, width in zip(parts, widths, strict=True)), "  ")
        for parts in zip_longest(*columns)
    ]
