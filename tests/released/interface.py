"""The public interface of the installed Flybridge, as one fact a line.

At a release, `python -m tests.released.interface > tests/released/COMMIT.txt` records it.
"""

import inspect
import json
import os
import tempfile
from importlib.metadata import entry_points
from pathlib import Path

import click

import flybridge as package
from flybridge.model import errors
from flybridge.model.event_types import EVENT_TYPES
from flybridge.model.settings import Settings
from flybridge_tui import cli
from flybridge_tui.dashboard.keys import KEYS
from tests.support.projects import make_repository, write
from tests.support.servers import FLYBRIDGE, Server, flybridge

REQUIRES = " requires "  # a fact that a later release may drop, and may not add to what was released
_SETTINGS_FILES = (".mcp.json", ".claude/settings.local.json", ".codex/hooks.json", ".gemini/settings.json")


def facts(project):
    found = [*_python(), *_commands(), *_settings(), *_keys(), *_tools(project), *_work(project), *_init(project)]
    found += [f"event {name}" for name in EVENT_TYPES]
    found += [f"script {script.name}" for script in entry_points(group="console_scripts") if "flybridge" in script.name]
    return set(found)


def _python():
    yield from (f"python flybridge.{name}" for name in ("Task", "TaskManager", "__version__") if hasattr(package, name))
    yield from (f"python Task.{name}" for name in dir(package.Task) if name in vars(package.Task) and name[0] != "_")
    yield from (f"python Task.{name}" for name in package.Task.model_fields)
    for name, method in inspect.getmembers(package.TaskManager, inspect.isfunction):
        for place, parameter in enumerate(inspect.signature(method).parameters.values()):
            if name[0] != "_" or name.endswith("__"):
                yield f"python TaskManager.{name} takes {parameter.name} at {place}"
                if parameter.default is parameter.empty:
                    yield f"python TaskManager.{name}{REQUIRES}{parameter.name}"
    for name, error in inspect.getmembers(errors, inspect.isclass):
        if issubclass(error, package.FlybridgeError):
            yield f"python errors.{name} has code {getattr(error, 'code', None)}"
            yield from (f"python errors.{name} is {base.__name__}" for base in error.__bases__)


def _commands():
    group, context = cli.flybridge, click.Context(cli.flybridge)
    for name, command in {
        "": group,
        **{n: group.get_command(context, n) for n in group.list_commands(context)},
    }.items():
        subject = f"command flybridge {name}".strip()
        arguments = [parameter for parameter in command.params if isinstance(parameter, click.Argument)]
        for parameter in command.params:
            spellings = [f"argument {arguments.index(parameter)}"] if parameter in arguments else parameter.opts
            for spelling in spellings:
                yield f"{subject} takes {spelling}{' alone' * getattr(parameter, 'is_flag', False)}"
                yield from (f"{subject} takes {spelling} {choice}" for choice in getattr(parameter.type, "choices", ()))
                if parameter.required:
                    yield f"{subject}{REQUIRES}{spelling}"


def _settings():
    schema = Settings.model_json_schema()
    for section in (schema, *schema["$defs"].values()):
        for name, field in section["properties"].items():
            yield f"setting {section['title']}.{name} defaults to {json.dumps(field.get('default'))}"
            yield from (f"setting {section['title']}.{name} takes {choice}" for choice in field.get("enum", ()))


def _keys():
    return (f"key {key.name} is on {one}" for key in KEYS.values() for one in key.default.split(","))


def _tools(project):
    for tool_set in ("default", "lean", "all"):
        with Server(project, "--tools", tool_set) as server:
            tools = server.request("tools/list")["tools"]
            yield from (f"set {tool_set} has {tool['name']}" for tool in tools)
            yield from (f"prompt {prompt['name']}" for prompt in server.request("prompts/list")["prompts"])
            yield from (f"resource {one['uri']}" for one in server.request("resources/list")["resources"])
            templates = server.request("resources/templates/list")["resourceTemplates"]
            yield from (f"resource {template['uriTemplate']}" for template in templates)
    for tool in tools:
        yield from _schema(f"tool {tool['name']}", tool["inputSchema"])


def _schema(subject, schema):
    yield f"{subject} is {schema['type']}"
    yield from (f"{subject} takes {choice}" for choice in schema.get("enum", ()))
    yield from (f"{subject}{REQUIRES}{name}" for name in schema.get("required", ()))
    for name, field in schema.get("properties", {}).items():
        yield from _schema(f"{subject}.{name}", field)
    if "items" in schema:
        yield from _schema(f"{subject}[]", schema["items"])


def _work(project):
    """The keys of every reply and of every `--json`, over one piece of work."""
    decision = {"category": "other", "question": "Which?", "chosen": "This", "reasoning": "Short"}
    calls = [
        ("register_agent", {"name": "ann"}),
        ("plan_task", {"description": "Sign-in"}),
        ("analyze_task", {"summary": "Sign-in", "initial_concept": "A form"}),
        ("reflect_task", {"summary": "Sign-in", "analysis": "Fine"}),
        ("start_workflow", {"name": "Sign-in"}),
        ("split_tasks", {"tasks": [{"name": "Form"}, {"name": "Tests", "dependencies": ["Form"]}, {"name": "Spare"}]}),
        ("update_task_files", {"task_id": 1, "related_files": [{"path": "README.md", "type": "TO_MODIFY"}]}),
        ("execute_task", {"task_id": 1}),
        ("log_milestone", {"task_id": 1, "message": "Half"}),
        ("log_decision", {"task_id": 1, **decision}),
        ("log_issue", {"task_id": 1, "type": "other", "description": "Slow"}),
        ("get_context", {}),
        ("verify_task", {"task_id": 1}),
        ("complete_task", {"task_id": 1, "summary": "Done"}),
        ("update_task", {"task_id": 2, "priority": 1}),
        ("ask_human", {"question": "Blue?"}),
        ("send_message", {"to": "human", "text": "Hello"}),
        ("read_inbox", {}),
        ("list_tasks", {}),
        ("get_task_detail", {"task_id": 1}),
        ("query_task", {"query": "Form"}),
        ("list_conversation_log", {}),
        ("delete_task", {"task_id": 3}),
        ("task_create", {"subject": "Extra"}),
        ("task_update", {"task_id": 4, "owner": "bob"}),
        ("task_get", {"task_id": 4}),
        ("task_list", {}),
        ("clear_all_tasks", {"confirm": True}),
        ("complete_workflow", {"workflow_id": 1}),
        ("start_task", {"name": "More", "goal": "More"}),
        ("start_workflow", {"name": "Next"}),
        ("clear_conversation_log", {"confirm": True}),
    ]
    with Server(project, "--tools", "all") as server:
        for tool, arguments in calls:
            yield from _keys_of(f"reply {tool}", getattr(server, tool)(**arguments))
            if tool == "execute_task":
                write(project, "README.md", "# Changed\n")
        yield from _keys_of("reply refusal", server.call("get_task_detail", task_id=99))
        for command in (["status"], ["list"], ["show", 1], ["agents"], ["diff", 1]):
            yield from _keys_of(f"json {command[0]}", json.loads(flybridge(project, *command, "--json").stdout))
    for event in map(json.loads, flybridge(project, "log", "--json", "-n", 1000).stdout.splitlines()):
        yield from _keys_of(f"json log {event['type']}", event)


def _keys_of(subject, value):
    if isinstance(value, dict):
        for name, inner in value.items():
            yield f"{subject}.{name}"
            yield from _keys_of(f"{subject}.{name}", inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _keys_of(f"{subject}[]", inner)


def _init(project):
    for host in ("claude", "codex", "gemini"):
        flybridge(project, "init", "--host", host)
    for name in _SETTINGS_FILES:
        settings = json.loads((project / name).read_text(encoding="utf-8").replace(f"{Path(FLYBRIDGE).parent}/", ""))
        for server in settings.get("mcpServers", {}).values():
            yield f"init runs {server['command']} {' '.join(server['args'])}"
        for event, groups in settings.get("hooks", {}).items():
            yield from (f"hook {event} runs {hook['command']}" for group in groups for hook in group["hooks"])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HOME"] = scratch
        print("\n".join(sorted(facts(make_repository(Path(scratch, "shop"))))))
