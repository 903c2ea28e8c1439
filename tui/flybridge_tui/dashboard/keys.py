"""Every key of the main screen. `[dashboard.keys]` remaps a key by its name, and `INTENTS` says what it does."""

from collections.abc import Mapping
from typing import NamedTuple


class Key(NamedTuple):
    name: str
    default: str  # keys as Textual names them, with commas between
    hint: str  # in the footer
    help: str
    writes: bool = False  # a key that changes the board is refused in replay


SECTIONS: dict[str, tuple[Key, ...]] = {
    "Move": (
        Key("tasks", "1", "", "Go to Tasks"),
        Key("agents", "2", "", "Go to Agents"),
        Key("complexity", "3", "", "Go to Complexity"),
        Key("timeline", "4", "", "Go to Timeline"),
        Key("diff", "5", "", "Go to Diff"),
        Key("projects", "0", "projects", "Go to the overview of all projects, or back"),
        Key("next_panel", "tab", "", "Go to the next panel"),
        Key("previous_panel", "shift+tab", "", "Go to the previous panel"),
        Key("down", "j,down", "", "Move down"),
        Key("up", "k,up", "", "Move up"),
        Key("left", "h,left", "", "Fold, go up the tree, or scroll left"),
        Key("right", "l,right", "", "Unfold, or scroll right"),
        Key("page_down", "pagedown,ctrl+d", "", "Move a page down"),
        Key("page_up", "pageup,ctrl+u", "", "Move a page up"),
        Key("top", "g,home", "", "Move to the top"),
        Key("bottom", "G,end", "", "Move to the bottom"),
        Key("zoom", "z", "zoom", "Give the panel the whole screen, or give it back"),
        Key("details", "enter", "details", "Open the task's details, or the agent's page"),
        Key("back", "escape", "back", "Leave replay or zoom, drop the marks, or clear a filter"),
    ),
    "Steer": (
        Key("message", "m", "message", "Message the selected agent, or the task's owner", writes=True),
        Key("message_many", "M", "everyone", "Message everyone, or a group", writes=True),
        Key("redirect", "r", "redirect", "Refuse the agent's next tool call, with your reason", writes=True),
        Key("rules", "I", "rules", "List, add or remove standing rules for every agent", writes=True),
        Key("pause", "p", "pause", "Pause or resume the agent", writes=True),
        Key("pause_all", "P", "pause all", "Pause or resume every agent and run", writes=True),
        Key("stop", "s", "stop", "Stop the agent and release its task", writes=True),
        Key("mark", "V", "mark", "Mark the agent to steer several at once, or the task to commit several"),
        Key("mark_all", "*", "mark all", "Mark or unmark all agents that are shown"),
        Key("terminal", "T", "terminal", "Go to the agent's tmux pane, or say where it runs", writes=True),
        Key("next_need", "n", "next for you", "Open the next thing that needs you", writes=True),
    ),
    "Judge and plan": (
        Key("approve", "a", "approve", "Approve the task, or merge its worktree", writes=True),
        Key("reject", "x", "reject", "Send the task or a finding back, or discard its worktree", writes=True),
        Key("reopen", "O", "reopen", "Return a completed or submitted task to its owner", writes=True),
        Key("commit", "S", "commit", "Commit the task's or the agent's own lines", writes=True),
        Key("undo", "U", "undo", "Take its lines out of the working tree, or take that back", writes=True),
        Key("add_task", "A", "add", "Add a task", writes=True),
        Key("edit_task", "e", "edit", "Edit, reprioritise, reassign, release, hold or cancel the task", writes=True),
        Key("run", "R", "run", "Start an agent on the task or all that are ready, or run checks", writes=True),
        Key("restore", "u", "restore", "Bring back deleted or cleared tasks", writes=True),
        Key("import_tasks", "i", "import", "Import task files found in the project", writes=True),
    ),
    "Look": (
        Key("search", "/", "search", "Search the tasks, or the agents"),
        Key("filter", "f", "filter", "Filter the tasks, the agents or the timeline"),
        Key("fold", "space", "fold", "Fold or unfold the task or the agent"),
        Key("finished", ".", "finished", "Hide or show finished tasks; in Agents, those that are gone"),
        Key("critical_path", "C", "critical path", "Mark the critical path, or stop marking it"),
        Key("catch_up", "W", "what happened", "Show what happened since you last looked"),
        Key("workflow", "w", "workflow", "Switch workflow"),
        Key("earlier", "[", "earlier", "Replay: one step back in history"),
        Key("later", "]", "later", "Replay: one step forward"),
    ),
    "Diff": (
        Key("comment", "c", "comment", "Comment on the line or the range, as part of your review", writes=True),
        Key("drop", "d", "drop", "Take the hunk, the range or the file out of the working tree", writes=True),
        Key("whole_tree", "B", "whole tree", "Show all uncommitted lines with their authors, or the selection's again"),
        Key("side_by_side", "v", "side by side", "Show the diff side by side, or unified"),
        Key("next_hunk", "J", "hunk", "Jump to the next hunk"),
        Key("previous_hunk", "K", "", "Jump to the previous hunk"),
        Key("next_file", "L", "file", "Jump to the next file"),
        Key("previous_file", "H", "", "Jump to the previous file"),
        Key("previous_match", "N", "", "Go to the previous match of a search"),
        Key("open_file", "o", "open", "Open the file in $EDITOR"),
    ),
    "Dashboard": (
        Key("theme", "t", "theme", "Switch between dark and light"),
        Key("commands", ":", "commands", "Open the command palette"),
        Key("help", "?", "help", "Show the keys and glyphs"),
        Key("quit", "q", "quit", "Quit"),
    ),
}
KEYS = {key.name: key for section in SECTIONS.values() for key in section}
# The footer's words for the keys that do something else on observed work.
HINTS_FOR_OBSERVED = {"run": "checks", "reject": "finding"}
# The keys that do something of their own in the Diff panel, each with its help text there, and the footer's words.
IN_DIFF = {
    "fold": "Mark the hunk as seen, and go to the next that is unseen. On a seen line, take the mark off",
    "mark": "Begin or end a range of lines, or of files in the list",
    "message": "Send your comments as one review",
    "commit": "Commit what you have seen, the range, or all of it",
    "restore": "Bring back the lines that you dropped last",
    "details": "On a line, go to the step that wrote it. On a hunk's header, show more around it. Unfold",
    "left": "Go to the list of files, where keys act on whole files",
    "search": "Search the diff",
    "next_need": "While a search is on, go to its next match",
    "finished": "Show or fold what you have seen",
}
HINTS_IN_DIFF = {"fold": "seen", "mark": "range", "details": "why", "left": "files"}
# The keys that also work in the overview of all projects, each with its help text there.
IN_OVERVIEW = {
    "next_need": "Open the first thing that needs you, in any project",
    "details": "Go into the project",
    **dict.fromkeys(("projects", "back"), "Go back to the last project"),
    **{
        name: KEYS[name].help
        for name in ("down", "up", "page_down", "page_up", "top", "bottom", "theme", "help", "quit")
    },
}


class Keymap:
    def __init__(self, remapped: Mapping[str, str]) -> None:
        """Apply the person's remapped keys. A key given to one action is taken from the action that had it."""
        self.unknown = [name for name in remapped if name not in KEYS]
        self.own = own = {name: _split(keys) for name, keys in remapped.items() if name in KEYS and _split(keys)}
        taken = {key for keys in own.values() for key in keys}
        self.keys = {name: [one for one in _split(key.default) if one not in taken] for name, key in KEYS.items()} | own

    def label(self, name: str) -> str:
        """Return the action's first key as the screen shows it. Empty if the action has no key."""
        return next(iter(self.keys[name]), "").replace("escape", "esc")


def _split(keys: str) -> list[str]:
    if keys == ",":
        return ["comma"]
    return [key.strip() for key in keys.split(",") if key.strip()]
