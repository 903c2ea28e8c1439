"""The templates of advice for the model, which a project can override."""

from pathlib import Path

OVERRIDES = "flybridge-templates"


def template_of(root: Path, template: str) -> str:
    """Return a template's text: the project's override if it has one, or else the built-in text.

    An unreadable override adds a note to the built-in text and does not raise, since the call may already have claimed
    a task.
    """
    name = f"{template}.md"
    own, built_in = root / OVERRIDES / name, Path(__file__).with_name("templates") / name
    note = ""
    if own.is_file() and own.resolve().is_relative_to(root):  # a link in a cloned project must not show other files
        try:
            return own.read_text(encoding="utf-8-sig")
        except (OSError, UnicodeDecodeError):
            note = f"{OVERRIDES}/{name} was not used, because it cannot be read as UTF-8 text."
    return built_in.read_text(encoding="utf-8") + note
