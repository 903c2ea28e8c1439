"""`python -m flybridge.hosts.opencode.turn`: one turn of OpenCode with no terminal, for the prompt on stdin.

`opencode run` refuses at once whatever would ask. Its server leaves a prompt open, so that a dashboard can answer it.
"""

import argparse
import base64
import http.client
import json
import os
import re
import secrets
import shutil
import subprocess
import sys
import threading
import time
from contextlib import closing, suppress
from typing import Any
from urllib.parse import quote

_LOOPBACK = "127.0.0.1"
_QUIET_SECONDS = 1  # a sub-agent that ends in the background prompts its parent a moment later
_EXIT_SECONDS = 5


class RefusedError(Exception):
    """OpenCode or the model's API refused a request."""


class Server:
    def __init__(self, port: int, password: str) -> None:
        self._port = port
        self._headers = {
            "Authorization": f"Basic {base64.b64encode(f'opencode:{password}'.encode()).decode()}",
            "Content-Type": "application/json",
            "x-opencode-directory": quote(os.getcwd()),
        }

    def call(self, method: str, path: str, body: object = None) -> Any:
        with closing(http.client.HTTPConnection(_LOOPBACK, self._port)) as connection:
            connection.request(method, path, None if body is None else json.dumps(body), self._headers)
            response = connection.getresponse()
            text = response.read().decode(errors="replace")
        if response.status >= 300:
            raise RefusedError(f"{response.status} {text}")
        return json.loads(text)


def main() -> int:
    parser = argparse.ArgumentParser(prog="opencode with no terminal", allow_abbrev=False)
    for names in (["--session"], ["--model", "-m"], ["--agent"]):
        parser.add_argument(*names)
    options, prompt, password = parser.parse_args(), sys.stdin.buffer.read().decode(), secrets.token_urlsafe(32)
    variables = os.environ | {"OPENCODE_SERVER_USERNAME": "opencode", "OPENCODE_SERVER_PASSWORD": password}
    command = [shutil.which("opencode") or "opencode", "serve", "--hostname", _LOOPBACK, "--port", "0"]
    with subprocess.Popen(command, env=variables, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
        try:
            _take_turn(Server(_port_of(process), password), options, prompt)
            return 0
        except RefusedError as refusal:
            print(f"Error: {refusal}", file=sys.stderr)
            return 1
        except (OSError, ValueError, http.client.HTTPException) as fault:
            with suppress(subprocess.TimeoutExpired):
                code = process.wait(_EXIT_SECONDS)
                if code < 0:
                    return 128 - code  # as a shell tells of a signal
                return code or 1
            print(f"Error: its server gave no answer: {fault}", file=sys.stderr)
            return 1
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(_EXIT_SECONDS)
            process.kill()


def _port_of(process: subprocess.Popen[bytes]) -> int:
    """Wait for the server to print its port, and return that."""
    assert process.stdout
    for line in process.stdout:
        if found := re.search(rf"listening on http://{re.escape(_LOOPBACK)}:(\d+)".encode(), line):
            threading.Thread(target=_drain, args=[os.dup(process.stdout.fileno())], daemon=True).start()
            return int(found[1])
    raise ConnectionError("it named no port")


def _drain(pipe: int) -> None:
    """Read and discard the server's output, since a full pipe would stop it."""
    while os.read(pipe, 65_536):
        pass


def _take_turn(server: Server, options: argparse.Namespace, prompt: str) -> None:
    """Send the prompt, and return once all of the session's agents are idle. Raises if the turn failed."""
    session = options.session or server.call("POST", "/session", {})["id"]
    message: dict[str, Any] = {"parts": [{"type": "text", "text": prompt}]}
    if options.agent:
        message["agent"] = options.agent
    if options.model:
        provider, _, model = options.model.partition("/")
        message["model"] = {"providerID": provider, "modelID": model}
    answer = server.call("POST", f"/session/{quote(session, safe='')}/message", message)
    busy_at = time.monotonic()
    while time.monotonic() - busy_at < _QUIET_SECONDS:
        time.sleep(0.2)
        if any(status["type"] != "idle" for status in server.call("GET", "/session/status").values()):
            busy_at = time.monotonic()
    server.call("POST", "/global/dispose")  # which lets the plugin's last hooks run
    if error := answer["info"].get("error"):
        raise RefusedError(error.get("data", {}).get("message") or error["name"])


if __name__ == "__main__":
    sys.exit(main())
