"""`flybridge call --text`: running the requests in a model's plain output."""

import io
import json
import sys
from collections.abc import Callable

import click

from flybridge.model.errors import InvalidError, PausedError
from flybridge.model.record import Document
from flybridge.model.wording import counted, listing, one_line
from flybridge.tools.replies import compact
from flybridge.tools.text_requests import Malformed, defused, requests_in
from flybridge_tui.cli.base import say

_OVERTAKEN = "This request was not run, because it was written before the redirect above. Send it again if it holds."


def run_requests(call: Callable[[str, Document], tuple[str, bool]]) -> None:
    """Run each tool request in the text on stdin, and print the replies. After a redirect, the rest are refused.

    `call` runs one request. It returns the text to print, whose first line is JSON, and whether it was refused.
    """
    try:
        text = io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise click.UsageError("The text on stdin is not UTF-8. Send it as UTF-8.") from error
    requests = list(requests_in(text))
    if not requests:
        click.echo("flybridge: The text holds no tool request, so nothing was run.", err=True)
    failed, is_redirected = [], False
    for number, request in enumerate(requests, 1):
        if isinstance(request, Malformed):
            cause = f"Request {number}, at line {request.line}, is malformed and was not run. {request.cause}"
            reply, is_error = _refusal(InvalidError.code, cause), True
        elif is_redirected:
            reply, is_error = _refusal(PausedError.code, _OVERTAKEN, state="redirected"), True
        else:
            reply, is_error = call(request.tool, request.arguments)
            is_redirected = is_error and json.loads(reply.partition("\n")[0]).get("state") == "redirected"
        name = "malformed" if isinstance(request, Malformed) else one_line(request.tool, 60)
        say(defused(f"Reply {number} ({name}):\n{reply}"))
        if is_error:
            failed.append(str(number))
    if failed:
        raise click.ClickException(f"Of {counted(len(requests), 'request')}, these failed: {listing(failed)}.")


def _refusal(code: str, message: str, **more: str) -> str:
    return compact({"error": True, "code": code, "message": message, **more})
