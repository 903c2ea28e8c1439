"""Claude Code's "always allow", made from the changes to its permissions that it suggests with a prompt.

What is shown and what is sent back both come from `updates_for`, so nothing is granted that was not shown.
"""

from __future__ import annotations

import os

from flybridge.hosts.payloads import text_in
from flybridge.hosts.request_parts import is_plain_command
from flybridge.repo.checkout import is_checkout, linked_git_dir

TYPE_CHECKING = False
if TYPE_CHECKING:
    from flybridge.hosts.step import Json

_SESSION = "in this session and its sub-agents, until Claude Code exits"
_PROJECT = "in this project, from now on"
_ACCEPT_EDITS = "acceptEdits, which allows edits, and commands such as rm and mv, in the session's folders"
_PLAIN_ARGUMENTS = {"command", "description", "timeout", "run_in_background"}


def grants_in(payload: Json) -> list[Json]:
    """Return what the person can grant with this prompt, each in the form of a `model.waits.Grant`."""
    grants = []
    if updates := updates_for(payload, "session"):
        grants.append({"reach": "session", "rules": _in_words(updates, payload), "extent": _SESSION})
    if (updates := updates_for(payload, "project")) and (file := _settings_file(payload)):
        grants.append({"reach": "project", "rules": _in_words(updates, payload), "extent": _PROJECT, "file": file})
    return grants


def updates_for(payload: Json, reach: str) -> list[Json]:
    """Return the `updatedPermissions` of the grant with this reach. They are empty if there is no such grant.

    A change of mode or an added folder permits far more than a rule, so these are offered only where no rule is. A rule
    is offered for the project only if Claude Code itself would keep it there.
    """
    suggestions = _suggestions_in(payload)
    with_rules = [suggestion for suggestion in suggestions if _rules_of(suggestion)]
    if with_rules:
        rules = [rule for suggestion in with_rules for rule in _rules_of(suggestion)]
        update = {"type": "addRules", "rules": rules, "behavior": "allow"}
        if reach == "session":
            return [update | {"destination": "session"}]
        if all(suggestion.get("destination") == "localSettings" for suggestion in with_rules):
            return [update | {"destination": "localSettings"}]
        return []
    if reach != "session":
        return []
    updates: list[Json] = []
    for suggestion in suggestions:
        match suggestion:
            case {"type": "setMode", "mode": "acceptEdits"}:
                updates.append({"type": "setMode", "mode": "acceptEdits", "destination": "session"})
            case {"type": "addDirectories", "directories": [_, *_] as folders}:
                updates.append(
                    {"type": "addDirectories", "directories": [*map(str, folders)], "destination": "session"}
                )
    return updates


def covering_rule(payload: Json, arguments: Json) -> str:
    """Return the one rule that is certain to let the call through, or "".

    A suggestion need not be enough: a chain of commands gets at most five rules, and a redirection or leaving the
    sandbox is asked about apart. So this answers only for one plain command, for which nothing else is suggested.
    """
    suggestions, command = _suggestions_in(payload), text_in(arguments, "command")
    if len(suggestions) != 1 or not arguments.keys() <= _PLAIN_ARGUMENTS or not is_plain_command(command):
        return ""
    match payload.get("tool_name"), _rules_of(suggestions[0]):
        case "Bash", [{"toolName": "Bash", "ruleContent": content} as rule]:
            if content.endswith(" *") and f"{command} ".startswith(content.removesuffix("*")):
                return _notation(rule)
    return ""


def _suggestions_in(payload: Json) -> list[Json]:
    suggestions = payload.get("permission_suggestions")
    if not isinstance(suggestions, list):
        return []
    return [suggestion for suggestion in suggestions if isinstance(suggestion, dict)]


def _rules_of(suggestion: Json) -> list[Json]:
    """Return the rules that a suggestion would allow. One with a key that we could not show is left out."""
    rules = suggestion.get("rules")
    if (suggestion.get("type"), suggestion.get("behavior")) != ("addRules", "allow") or not isinstance(rules, list):
        return []
    return [rule for rule in rules if _is_understood(rule)]


def _is_understood(rule: object) -> bool:
    if not isinstance(rule, dict) or rule.keys() - {"ruleContent"} != {"toolName"}:
        return False
    return all(isinstance(value, str) and value for value in rule.values())


def _notation(rule: Json) -> str:
    """Return the rule as Claude Code's settings have it, such as `Bash(uv run *)`."""
    if "ruleContent" in rule:
        return f"{rule['toolName']}({rule['ruleContent']})"
    return str(rule["toolName"])


def _in_words(updates: list[Json], payload: Json) -> list[str]:
    words: list[str] = []
    for update in updates:
        if update["type"] == "addRules":
            words += map(_notation, update["rules"])
        elif update["type"] == "addDirectories":
            words += [f"Add {folder} to the session's folders" for folder in update["directories"]]
        else:
            mode = text_in(payload, "permission_mode") or "the present one"
            words.append(f"Change the mode from {mode} to {_ACCEPT_EDITS}")
    return words


def _settings_file(payload: Json) -> str:
    """Return the file in which Claude Code would keep a rule for the project, or "" if that is not certain.

    That is at the top of the repository's main checkout, or outside a repository in the folder where it was started.
    """
    start = top = os.path.realpath(os.environ.get("CLAUDE_PROJECT_DIR") or text_in(payload, "cwd"))
    while not is_checkout(top):
        if top == os.path.dirname(top):
            return os.path.join(start, ".claude", "settings.local.json")
        top = os.path.dirname(top)
    if git_dir := linked_git_dir(top):
        top, marker, _ = git_dir.rpartition(os.path.join(os.sep, ".git", "worktrees", ""))
        if not marker:  # a submodule, or the worktree of a bare repository
            return ""
    if top == os.path.realpath(os.path.expanduser("~")):
        return ""
    return os.path.join(top, ".claude", "settings.local.json")
