"""An agent's Markdown as lines. A link shows its address and leads nowhere, and HTML is text like any other."""

from collections.abc import Iterable, Sequence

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
        lines += [[]] * bool(lines and not tight) + _block(node, max(width, _NARROWEST))
    return lines


def _block(node: Node, width: int) -> list[Line]:
    match node.type:
        case "heading":
            return flowed(_inline(node.children, "bold accent" if node.tag < "h3" else "bold"), width)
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
        if node.type in ("softbreak", "hardbreak"):  # agents write for a terminal, where a new line is one
            line.append(("\n", ""))
        elif node.type in ("text", "code_inline"):
            line.append((inert(node.content), f"{role} teal" if node.type == "code_inline" else role))
        else:
            inner = _inline(node.children, f"{role} {_ROLES.get(node.type, '')}")
            address = _PARSER.normalizeLinkText(str(node.attrs.get("href") or node.attrs.get("src") or ""))
            is_hidden = address and address != "".join(text for text, _ in inner)
            line += [*inner, (f" ({inert(address)})", "faint")] if is_hidden else inner
    return line


def _list(node: Node, width: int) -> list[Line]:
    first = int(node.attrs.get("start", 1))
    marks = ["•" if node.type == "bullet_list" else f"{first + place}." for place in range(len(node.children))]
    indent = len(marks[-1]) + 1
    return [
        line
        for mark, item in zip(marks, node.children, strict=True)
        for line in led([(f"{mark:>{indent - 1}} ", "muted")], _blocks(item.children, width - indent, tight=True))
    ]


def _code(node: Node, width: int) -> list[Line]:
    file, lines = file_in(node.info.strip().partition(" ")[0]), []
    for text in node.content.removesuffix("\n").split("\n"):
        coloured = code(file, text, None, "") if file and len(text) <= LONGEST else [(text, "")]
        lines += [tinted(fit([(" ", ""), *part], width), "linked") for part in flowed(coloured, width - 2)]
    return lines


def _table(node: Node, width: int) -> list[Line]:
    head, *body = [
        [_inline(cell.children, "bold" if cell.type == "th" else "") for cell in row.children]
        for part in node.children
        for row in part.children
    ]
    room = width - 2 * (len(head) - 1)
    widths = [min(width, max(1, *map(width_of, column))) for column in zip(head, *body, strict=True)]
    if sum(min(cells, _COLUMN) for cells in widths) > room:
        return [line for row in (head, *body) for line in flowed(joined(row), width)]
    while sum(widths) > room:
        widths[widths.index(max(widths))] -= 1
    rule = [("  ".join("─" * cells for cells in widths), "faint")]
    return [*_row(head, widths), rule, *(line for row in body for line in _row(row, widths))]


def _row(cells: list[Line], widths: list[int]) -> list[Line]:
    columns = [(flowed(cell, width), width) for cell, width in zip(cells, widths, strict=True)]
    return [
        joined((fit(lines[y] if y < len(lines) else [], width) for lines, width in columns), "  ")
        for y in range(max(len(lines) for lines, _ in columns))
    ]
