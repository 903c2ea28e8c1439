"""Splitting a command line into its simple commands, with tree-sitter's grammar for bash."""

from __future__ import annotations

import os
import re
from functools import cache

from flybridge.shell.words import UNKNOWN, Command, is_glob, plain, with_globs

TYPE_CHECKING = False
if TYPE_CHECKING:
    from tree_sitter import Language, Node

_PLAIN_WORDS = r"[\w./-]+( +[\w./:=,+@%-]+)*"
_OWN_PROCESS = ("subshell", "command_substitution", "process_substitution")  # a `cd` in these ends with them
_MOST_COMMANDS = 1_000
_MOST_LINE_ENDS = 50
_WORD_LISTS = ("command", "file_redirect", "redirected_statement")
_LINE_END = rb"[ \t\r]*(#.*)?\n"


class UnreadableError(Exception):
    """The command line cannot be parsed, or is too large to follow."""


def commands_in(line: str, folder: str) -> list[Command]:
    """Return the simple commands in the order in which they would run. Every branch counts as taken."""
    if re.fullmatch(_PLAIN_WORDS, line):  # importing the grammar takes half as long as all the rest of a hook
        return [Command(line.split(), folder)]
    if UNKNOWN in line or is_glob(line):
        raise UnreadableError
    reader = _Reader(folder)
    try:
        reader.read(_tree_of(line.encode(errors="replace")))
    except RecursionError as error:
        raise UnreadableError from error
    return reader.commands


def _tree_of(source: bytes) -> Node:
    """Return the syntax tree of a command line.

    After `a | b | c`, the grammar may take the following lines for arguments of `c`. Such a line is given a `;`.
    """
    from tree_sitter import Parser

    for _ in range(_MOST_LINE_ENDS):
        root = Parser(_bash()).parse(source).root_node
        if root.has_error:
            break
        end = None
        if b"\n" in source and source.count(b"|") > 1:
            end = _missed_line_end(root, source)
        if end is None:
            return root
        source = source[:end] + b";" + source[end:]
    raise UnreadableError


def _missed_line_end(node: Node, source: bytes) -> int | None:
    """Return the offset of the first line end that the grammar has put between two words of one command."""
    end = None
    for child in node.children:
        if child.type == "comment":
            continue
        if end is not None and node.type in _WORD_LISTS and re.match(_LINE_END, source[end : child.end_byte]):
            return end
        if (inner := _missed_line_end(child, source)) is not None:
            return inner
        end = child.end_byte
    return None


@cache
def _bash() -> Language:
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


class _Reader:
    """Collects the commands of a syntax tree, and tracks the working folder and the variables with literal values."""

    def __init__(self, folder: str) -> None:
        self.commands: list[Command] = []
        self._folder = folder
        self._previous_folder = UNKNOWN  # for `cd -`
        self._pushed_folders: list[str] = []
        self._condition = ""  # for the next command
        self._variables = {"HOME": os.path.expanduser("~"), "PWD": folder or UNKNOWN}

    def read(self, node: Node) -> None:
        if len(self.commands) > _MOST_COMMANDS:
            raise UnreadableError
        match node.type:
            case "command":
                self._read_command(node)
            case "redirected_statement":
                self._read_redirected(node)
            case "variable_assignment":
                self._assign(node, self._variables)
            case "for_statement":
                self._read_loop(node)
            case "file_redirect":
                self._redirect(self._add([]), node)
            case kind if kind in _OWN_PROCESS:
                before = self._folder, self._previous_folder, list(self._pushed_folders), dict(self._variables)
                self._read_children(node)
                self._folder, self._previous_folder, self._pushed_folders, self._variables = before
            case _:
                self._read_children(node)

    def _read_children(self, node: Node) -> None:
        first, upstream = len(self.commands), None
        for child in node.children:
            if child.type == "&":
                for command in self.commands[first:]:
                    command.in_background = True
            elif child.type in ("|", "|&") and self.commands:
                upstream = self.commands[-1]
            elif child.type in ("&&", "||") and node.type == "list":
                self._condition = child.type
            elif child.is_named:
                first = len(self.commands)
                self.read(child)
                if upstream and self.commands[first:]:
                    self.commands[-1].before_in_pipe = upstream

    def _add(self, words: list[str]) -> Command:
        command = Command(words, self._folder)
        command.condition, self._condition = self._condition, ""
        self.commands.append(command)
        return command

    def _read_command(self, node: Node) -> None:
        words, redirects, variables = [], [], dict(self._variables)
        first_inner = len(self.commands)
        for child in node.named_children:
            if child.type.endswith("_redirect"):
                redirects.append(child)
            elif child.type == "variable_assignment":
                self._assign(child, variables)  # it holds for this command alone
            elif child.type == "subshell":
                self._read_children(child)
            else:
                words += self._words(child)
        inner = self.commands[first_inner:]
        command = self._add(words)
        command.variables = variables
        if len(inner) == 1 and words.count(UNKNOWN) == 1:
            command.fed_by = inner[0]
        for redirect in redirects:
            self._redirect(command, redirect)
        if words[:1] in (["cd"], ["pushd"], ["popd"]):
            self._folder, self._previous_folder = self._folder_after(command), self._folder
            self._variables["PWD"] = self._folder
        elif words[:1] == ["read"]:
            self._variables |= dict.fromkeys(words[1:], UNKNOWN)

    def _folder_after(self, command: Command) -> str:
        """Return the folder to which `cd`, `pushd` or `popd` leads."""
        program, *arguments = (word for word in command.words if word != "--")
        if program == "pushd":
            self._pushed_folders.append(self._folder)
        if program == "popd" and self._pushed_folders and not arguments:
            return self._pushed_folders.pop()
        if program == "cd" and arguments == ["-"]:
            return self._previous_folder
        if len(arguments) == 1 and not arguments[0].startswith(("-", "+")) and not is_glob(arguments[0]):
            return command.path_of(arguments[0])
        return UNKNOWN

    def _read_redirected(self, node: Node) -> None:
        """Read a statement with redirections.

        The grammar attaches a redirection to the whole of `a && b`, but the shell applies it only to `b`.
        """
        body, folder = node.child_by_field_name("body"), self._folder
        if body:
            self.read(body)
        last = body
        while last and last.type in ("list", "pipeline", "negated_command"):
            last = last.named_children[-1]
        if last and last.type == "command":
            command = self.commands[-1]
        else:
            command = self._add([])
            if last == body:
                command.folder = folder  # the redirection is opened before a `cd` in the body runs
        for child in node.named_children:
            if child != body:
                self._redirect(command, child)

    def _redirect(self, command: Command, node: Node) -> None:
        if node.type == "heredoc_redirect":
            self._read_heredoc(command, node)
        elif node.type == "file_redirect":
            self._read_file_redirect(command, node)
        else:
            self._read_children(node)

    def _read_file_redirect(self, command: Command, node: Node) -> None:
        operator = next(child.type for child in node.children if not child.is_named)
        descriptor = node.child_by_field_name("descriptor")
        targets = [word for child in node.children_by_field_name("destination") for word in self._words(child)]
        command.words += targets[1:]  # the grammar counts the arguments after a redirect as a part of it
        if not targets or ">" not in operator or targets[0].startswith("/dev/"):
            return
        if operator == ">&" and re.fullmatch(r"\d+-?|-", targets[0]):
            return
        if descriptor and _text(descriptor) != "1":
            command.error_outputs.append(targets[0])
        else:
            command.outputs.append((targets[0], operator.endswith(">>")))

    def _read_heredoc(self, command: Command, node: Node) -> None:
        """Read a heredoc as the command's input.

        The grammar puts the rest of the heredoc's first line inside its node, so that is read here too.
        """
        is_quoted = False
        for child in node.children:
            if child.type in ("&&", "||"):
                self._condition = child.type
            elif child.type == "heredoc_start":
                is_quoted = not re.fullmatch(r"\w+", _text(child))
            elif child.type == "heredoc_body":
                self._read_children(child)
                command.input = _heredoc_text(node, is_quoted=is_quoted)
                if not is_quoted and "`" in _text(child):  # backticks run a command, but the grammar reads them as text
                    self._add([UNKNOWN])
            elif child.type.endswith("_redirect"):
                self._redirect(command, child)
            elif child in node.children_by_field_name("argument"):
                command.words += self._words(child)
            elif child.is_named:
                self.read(child)

    def _assign(self, node: Node, variables: dict[str, str]) -> None:
        name, value = node.child_by_field_name("name"), node.child_by_field_name("value")
        text = plain(self._value(value)) if value else ""
        if name and node.children[1].type == "=":
            variables[_text(name)] = text
        elif name:  # as with `+=`
            variables[_text(name)] = UNKNOWN

    def _read_loop(self, node: Node) -> None:
        variable, body = node.child_by_field_name("variable"), node.child_by_field_name("body")
        first_inner = len(self.commands)
        values = [word for child in node.children_by_field_name("value") for word in self._words(child)]
        inner = self.commands[first_inner:]
        for value in values or [UNKNOWN]:
            if variable and body:
                self._variables[_text(variable)] = value
                self.read(body)
        if values == [UNKNOWN] and len(inner) == 1:
            for command in self.commands[first_inner + 1 :]:
                command.fed_by = command.fed_by or inner[0]

    def _words(self, node: Node) -> list[str]:
        """Return the words that a node expands to."""
        value = self._value(node)
        if node.type in ("simple_expansion", "expansion"):  # the shell splits what is not quoted
            return value.split()
        if choice := re.fullmatch(r"([\w./-]*)\{([\w./-]*(?:,[\w./-]*)+)\}([\w./-]*)", _text(node)):
            return [choice[1] + one + choice[3] for one in choice[2].split(",")]
        return [value]

    def _value(self, node: Node) -> str:
        """Return the text that a node expands to, with UNKNOWN for the parts that are known only at run time."""
        text = _text(node)
        match node.type:
            case "command_name":
                return self._value(node.children[0])
            case "word" | "number":
                return self._unquoted(text)
            case "raw_string":
                return text[1:-1]
            case "string":
                return self._quoted(node)
            case "concatenation":
                if re.fullmatch(r"[\w./-]*@\{[\w. -]+\}[\w~^]*", text):
                    return text  # such as `stash@{1}`, which the shell leaves as it is
                if any(child.type == "word" and _text(child) == "{" for child in node.children) and text != "{}":
                    self._read_children(node)
                    return UNKNOWN  # such as `a{1..3}`
                if all(child.type in ("word", "number") for child in node.children):
                    return self._unquoted(text)
                return "".join(map(self._value, node.children))
            case "simple_expansion" | "expansion" if re.fullmatch(r"\$(\w+|\{\w+\})", text):
                return self._variables.get(text.strip("${}"), UNKNOWN)
            case _:
                self.read(node)
                return UNKNOWN

    def _unquoted(self, text: str) -> str:
        """Return an unquoted word with `~` expanded, its escapes removed and its wildcards marked."""
        home = ""
        if text == "~" or text.startswith("~/"):
            home, text = self._variables["HOME"], text[1:]
        pieces = re.split(r"(?s)\\(.)", text)  # every second one is an escaped character
        pieces[::2] = map(with_globs, pieces[::2])
        return home + "".join(pieces)

    def _quoted(self, node: Node) -> str:
        """Return the value of a string in double quotes.

        The grammar leaves some white space out of a string's children, so the literal parts are taken from the source.
        """
        source, pieces, end = node.text or b"", [], 1
        for child in node.named_children:
            if child.type != "string_content":
                written = child.text or b""
                start = child.start_byte - node.start_byte + len(written) - len(written.lstrip())
                pieces += [_unescaped(source[end:start]), self._value(child)]
                end = child.end_byte - node.start_byte
        return "".join([*pieces, _unescaped(source[end:-1])])


def _heredoc_text(node: Node, *, is_quoted: bool) -> str:
    """Return the text between a heredoc's delimiters, or UNKNOWN if the shell would expand something in it.

    The text is taken from the source, since the body's node lacks its leading white space.
    """
    source = node.text or b""
    body = next(child for child in node.children if child.type == "heredoc_body")
    before = source[: body.start_byte - node.start_byte]
    start = source.find(b"\n", len(before.rstrip())) + 1
    text = source[start : source.rfind(b"\n") + 1].decode(errors="replace")
    if not is_quoted and re.search(r"[$`\\]", text):
        return UNKNOWN
    if source.startswith(b"<<-"):
        return re.sub(r"(?m)^\t+", "", text)
    return text


def _unescaped(quoted: bytes) -> str:
    return re.sub(r'\\(?:([$`"\\])|\n)', lambda escape: escape[1] or "", quoted.decode(errors="replace"))


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace").strip()
