"""What the person typed, without what a host, an editor or Flybridge has put around it.

Hooks and transcript readers both use this, so that they agree on who asked for what.
"""

import re

# Hosts and editors add context to a prompt, or to a tool's output, between these tags.
_CONTEXT_TAGS = (
    *("hook_context", "system-reminder", "session_context", "loaded_context", "hook_prompt", "system_reminder"),
    *(
        "ide_opened_file",
        "ide_selection",
        "ide_diagnostics",
        "ide_context",
        "current_datetime",
        "in-app-browser-context",
    ),
)
_OUR_LINES = r"(?m)^(?:\[Flybridge\] |Mail came through Flybridge before ).*\n?"
_REQUEST_HEADING = r"(?m)^#+ My request(?: for \w+)?:[ \t]*\r?$"  # after the open files that an editor lists
_NOTICE_TAG = r"<[a-z]+[-_][\w-]+[ >]"  # as in <task-notification>, which no HTML element looks like
_ONE_ELEMENT = r"(?s)<(\w+)[ >].*</\1>"  # a person who pastes HTML also says what about it


def without_context(text: str) -> str:
    """Return the text without the context that the host and Flybridge have added to it."""
    if "</" in text:
        for tag in _CONTEXT_TAGS:
            text = _without_element(text, tag)
    if "Flybridge" in text:
        text = re.sub(_OUR_LINES, "", text)
    return text.strip()


def typed_in(prompt: str) -> str:
    """Return the person's own words in a prompt. They are empty if it is a notice that the host sent by itself."""
    text = without_context(prompt)
    if re.match(_NOTICE_TAG, text) or re.fullmatch(_ONE_ELEMENT, text):
        return ""
    if text.startswith("#"):
        return re.split(_REQUEST_HEADING, text, maxsplit=1)[-1].strip()
    return text


def _without_element(text: str, tag: str) -> str:
    """Return the text without each `<tag>…</tag>`. A tag that is never closed stays."""
    first, *rest = text.split(f"<{tag}")
    kept = [first]
    for part in rest:
        _, closing, after = part.partition(f"</{tag}>")
        if closing:
            kept.append(after)
        else:
            kept.append(f"<{tag}{part}")
    return "".join(kept)
