"""The files that a short Python script writes, if the script comes as a heredoc or with `-c`.

Agents edit this way: they read a file, replace some text in it and write it back. The script is analysed, never run.
"""

import ast
import re
import warnings
from itertools import dropwhile

from flybridge.edits.rewrite import Rewrite, Write
from flybridge.shell.words import UNKNOWN, Command, plain

_MOST_STEPS = 20_000
_FLAGS = {"re.M": "m", "re.MULTILINE": "m", "re.S": "s", "re.DOTALL": "s", "re.I": "i", "re.IGNORECASE": "i"}


class _Handle:
    """A file that the script has opened."""

    def __init__(self, path: str, write: Write | None) -> None:
        self.path = path
        self.write = write  # None if it was opened for reading


class _Content:
    """The text of a file, after some replacements."""

    def __init__(self, path: str, rewrites: list[Rewrite]) -> None:
        self.path = path
        self.rewrites = rewrites


# The value of an expression. A `Path` is kept as a str, and None stands for a value that is not known.
_Value = str | int | list["_Value"] | _Handle | _Content | ast.FunctionDef | None


def script_of(command: Command) -> str:
    """Return the text of a Python command's script, or "" if the script is in a file or is not known."""
    match list(dropwhile(_is_plain_option, command.words[1:])):
        case ["-c", script, *_]:
            text = plain(script)
        case [] | ["-", *_]:
            text = command.input
        case _:
            text = ""
    if UNKNOWN in text:
        return ""
    return text


def writes_of(command: Command) -> list[Write]:
    """Return the writes that can be recognised in a Python command's script. It may make others too."""
    follower = _Follower(command)
    try:
        with warnings.catch_warnings(action="ignore"):  # otherwise an odd escape in a string is reported on stderr
            follower.follow(ast.parse(script_of(command)).body)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    return follower.writes


class _Follower:
    """Steps through a script's syntax tree, tracks the values that it can work out, and collects the writes."""

    def __init__(self, command: Command) -> None:
        self.writes: list[Write] = []
        self._command = command.running([])
        self._names: dict[str, _Value] = {}
        self._steps = 0

    def follow(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self._steps += 1
            if self._steps > _MOST_STEPS:
                raise ValueError("The script is too long to follow.")
            self._follow_one(statement)

    def _follow_one(self, statement: ast.stmt) -> None:
        match statement:
            case ast.Assign(targets, value):
                found = self._value(value)
                for target in targets:
                    self._bind(target, found)
            case ast.AugAssign(target, operator, value):
                self._bind(target, self._value(ast.BinOp(target, operator, value)))
            case ast.FunctionDef():
                self._names[statement.name] = statement
            case ast.For(target, over, body):
                values = self._value(over)
                if not isinstance(values, list):
                    values = [None]
                for item in values:
                    self._bind(target, item)
                    self.follow(body)
            case ast.With(items, body):
                for opened in items:
                    self._bind(opened.optional_vars, self._value(opened.context_expr))
                self.follow(body)
            case ast.If(_, body, otherwise) | ast.While(_, body, otherwise) | ast.Try(body, _, otherwise):
                self.follow([*body, *otherwise])
            case ast.Expr(value):
                self._value(value)

    def _bind(self, target: ast.expr | None, value: _Value) -> None:
        if isinstance(target, ast.Name):
            self._names[target.id] = value
        elif isinstance(target, ast.Tuple | ast.List):
            values = value if isinstance(value, list) else []
            for place, part in enumerate(target.elts):
                item = values[place] if place < len(values) else None
                self._bind(part, item)

    def _value(self, node: ast.expr) -> _Value:
        match node:
            case ast.Constant(str() | int() as value):
                return value
            case ast.Name(name):
                return self._names.get(name)
            case ast.List(items) | ast.Tuple(items):
                return [self._value(item) for item in items]
            case ast.BinOp(left, ast.Add() | ast.Div() as operator, right):
                return _joined(self._value(left), self._value(right), as_path=isinstance(operator, ast.Div))
            case ast.Call():
                return self._called(node)
            case _:
                return None

    def _called(self, call: ast.Call) -> _Value:
        """Return the value of a function call, and note whatever the call writes."""
        arguments = [self._value(argument) for argument in call.args]
        arguments += [self._value(keyword.value) for keyword in call.keywords if keyword.arg == "mode"]
        if isinstance(call.func, ast.Name) and isinstance(own := self._names.get(call.func.id), ast.FunctionDef):
            outer = dict(self._names)
            self._names |= dict.fromkeys(one.arg for one in own.args.args)
            self._names |= dict(zip((one.arg for one in own.args.args), arguments, strict=False))
            self.follow(own.body)
            self._names = outer
            return None
        name = ast.unparse(call.func) if _is_plain_name(call.func) else ""
        match name, arguments:
            case ("open" | "io.open", [str(path), *mode]):
                return self._opened(path, mode)
            case ("Path" | "pathlib.Path", [str(path)]):
                return path
            case ("os.remove" | "os.unlink", [str(path)]):
                self._write(path, [Rewrite("delete")])
            case ("re.sub", [str(pattern), str(template), _Content() as content]):
                return self._substituted(content, pattern, template, call.keywords)
            case ("os.chdir", [str(path)]):
                self._command.folder = self._command.path_of(path)
            case ("os.chdir", [_]):
                self._command.folder = UNKNOWN
            case _ if isinstance(call.func, ast.Attribute):
                return self._method(self._value(call.func.value), call.func.attr, arguments)
        return None

    def _substituted(self, content: _Content, pattern: str, template: str, keywords: list[ast.keyword]) -> _Value:
        """Return the content after `re.sub`, or None if its count or flags are not understood."""
        given = {keyword.arg: keyword.value for keyword in keywords}
        count: _Value = 0
        if "count" in given:
            count = self._value(given["count"])
        flags = []
        if "flags" in given:
            flags = ast.unparse(given["flags"]).split(" | ")
        if not isinstance(count, int) or not _FLAGS.keys() >= set(flags):
            return None
        prefix = "".join(f"(?{_FLAGS[flag]})" for flag in flags)
        return _Content(content.path, [*content.rewrites, Rewrite("pattern", prefix + pattern, template, count)])

    def _method(self, owner: _Value, method: str, arguments: list[_Value]) -> _Value:
        """Return the value of a method call on a path, a file or a file's text, and note whatever the call writes."""
        match owner, method, arguments:
            case (str(path), "read_text", _) | (_Handle(path=path), "read", []):
                return _Content(path, [])
            case (str(path), "open", mode):
                return self._opened(path, mode)
            case (str(path), "write_text" | "write_bytes", [text, *_]):
                self._fill(self._write(path, [Rewrite("whole")]), text)
            case (str(path), "unlink", _):
                self._write(path, [Rewrite("delete")])
            case (_Handle(write=Write() as write), "write", [text]):
                self._fill(write, text)
            case (_Handle(write=Write() as write), "writelines", _):
                write.rewrites = None
            case (_Content() as content, "replace", [str(old), str(new)]) if old:
                return _Content(content.path, [*content.rewrites, Rewrite("every", old, new)])
            case (_Content() as content, "replace", [str(old), str(new), 1]) if old:
                return _Content(content.path, [*content.rewrites, Rewrite("first", old, new)])
        return None

    def _opened(self, path: str, mode: list[_Value]) -> _Handle:
        match mode:
            case [str(letters), *_] if letters.startswith("a"):
                return _Handle(path, self._write(path, [Rewrite("append")]))
            case [str(letters), *_] if letters.startswith(("w", "x")):
                return _Handle(path, self._write(path, [Rewrite("whole")]))
            case _:
                return _Handle(path, None)

    def _write(self, path: str, rewrites: list[Rewrite]) -> Write:
        self.writes.append(Write(self._command.path_of(path), rewrites))
        return self.writes[-1]

    def _fill(self, write: Write, text: _Value) -> None:
        """Note what is written to a file that is open."""
        if isinstance(text, str) and write.rewrites is not None:
            write.rewrites = [*write.rewrites, Rewrite("append", new=text)]
        elif isinstance(text, _Content) and self._command.path_of(text.path) == write.path:
            write.rewrites = text.rewrites
        elif isinstance(text, _Content):
            write.rewrites, write.sources = None, [self._command.path_of(text.path)]
        else:
            write.rewrites = None


def _is_plain_option(word: str) -> bool:
    return re.fullmatch(r"-[BEIOSbqsu]+", word) is not None


def _is_plain_name(node: ast.expr) -> bool:
    return isinstance(node, ast.Name) or (isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name))


def _joined(left: _Value, right: _Value, *, as_path: bool) -> _Value:
    """Return the value of `left + right`, or with `as_path` that of `left / right`. None if it is not known."""
    if isinstance(left, str) and isinstance(right, str) and len(left) < 1_000_000:
        if as_path:
            return f"{left}/{right}"
        return left + right
    if isinstance(left, _Content) and isinstance(right, str):
        return _Content(left.path, [*left.rewrites, Rewrite("append", new=right)])
    return None
