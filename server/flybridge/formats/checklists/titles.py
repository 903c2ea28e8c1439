"""Parses a heading: the role of its section in a plan, its number, and whether it is marked as done."""

import re
from typing import Literal, NamedTuple

Role = Literal[
    "legend", "excluded", "later", "in case", "criteria", "testing", "background", "files", "order", "steps",
    "approach", "",
]  # fmt: skip

_EXCLUDED = (
    r"out of scope|non ?goals?|not in scope|not (?:in |for )?this (?:phase|release|plan|pr|version|sprint)|won ?t do"
    r"|not doing|not (?:included|planned)|skipped|dropped|rejected|cancell?ed"
)
_LATER = r"future|later|deferred|postponed|someday|backlog|icebox|parking lot|post mvp|nice to haves?|stretch goals?"
_IDEAS = r"work|ideas?|items|tasks|features|improvements|enhancements|extensions|considerations|plans?|phases|versions?"
_CRITERIA = (
    r"verif(?:y|ications?)|how to verify|(?:acceptance|success|exit|completion) (?:criteria|signals|metrics)"
    r"|acceptance|definition of done|done when"
)
_BACKGROUND = (
    r"contexte?|background|overview|introduction|summary|goals?|objectives?|purpose|motivation|problems?"
    r"|analysis|causes?|current|existing|requirements|findings|issues|decisions|principles|rules|constraints"
    r"|assumptions|risks|notes|edge cases|flows?|behaviou?r|architecture|references?|trade offs|questions|why|how it"
    r"|überblick|übersicht|einleitung|introducción|resumen|prerequisites|rollback"
    r"|usage|examples?|contents|name$|location$"
)
_CHOICES = (
    r"^(?:(?:there are|we have) )?(?:two|three|four|[2-9]|several|a few|other|possible) (?:\w+ )?"
    r"(?:options|alternatives|approaches|ways|possibilities)\b"
)
# The first pattern that matches a title gives its role.
_ROLES: dict[Role, str] = {
    "legend": r"^(?:(?:status|task|checkbox) )?(?:legend|key|markers|symbols|notation)$|^l[eé]gende$|^leyenda$"
    r"|凡例|图例|圖例|범례",
    "excluded": rf"^(?:explicitly |what (?:we re|we are|is) )?(?:{_EXCLUDED})(?: for .*| in .*| {_IDEAS})?$"
    r"|out of scope|non ?goals|\b(?:does|do|will) not (?:change|do)\b|^alternatives?\b|^open questions"
    r"|^(?:do not|don ?ts?|never|avoid)(?: touch| modify| edit)?$|\bto avoid$|^\w+ not to \w+$"
    r"|^\w+ (?:we )?(?:considered|rejected)$|^rejected (?:options|approaches|alternatives|designs|ideas)$"
    r"|hors périmètre|fuera de alcance|nicht ziele|スコープ外|対象外|范围外|非目标",
    "later": rf"^(?:(?:possible|potential|optional|other|for|maybe) )?(?:{_LATER}|follow ups?|ideas|maybe)"
    rf"(?: (?:and |or )?(?:{_LATER}|{_IDEAS}|maybe|optional))*$|^ideas for\b|\bfor later$|\bfuture (?:{_IDEAS})$"
    r"|^später$|^plus tard$|今後|将来|未来|后续|향후",
    "in case": r"^(?:if|in case)\b.*\b(?:wrong|fails?|failure|breaks?|problems?|trouble|work)$"
    r"|^troubleshooting$|^contingenc|^(?:fallback|recovery|back ?out|roll ?back) plan$",
    "criteria": rf"^(?:(?:manual|automated|final|overall|end to end) )?(?:{_CRITERIA})(?: (?:steps|plan|checklist))?$"
    r"|^vérification$|^verificación$|^critères|^criterios|^検証|完了条件|^验证|验收|^검증",
    "testing": r"^(?:manual |automated )?(?:testing|test (?:plan|steps|cases|scenarios|strategy))\b|^how to test"
    r"|^validation(?: plan| steps)?$|\bverification$|^verification\b|steps to reproduce|^repro",
    "background": rf"\b(?:{_BACKGROUND})\b|^kontext|^hintergrund|^ziele?$|^contexto|^objetivos?"
    rf"|{_CHOICES}|背景|概要|概述|目的|目标|배경",
    "files": r"^(?:(?:key|critical|affected|relevant|new|modified) )?files?\b",
    "order": r"^(?:\w+ ){0,2}(?:order|sequence)(?: of \w+)?$",
    "steps": r"\b(?:steps|step by step|implementation|changes|tasks|task list|plan|edits|fixes|phases|milestones|todos?"
    r"|to do|work breakdown|work items|action items|roadmap)\b|^(?:the )?(?:fix|change)$|schritte|umsetzung|aufgaben"
    r"|étapes|tâches|pasos|tareas|etapas|шаги|задачи|手順|実装|タスク|步骤|任务|实施|구현|작업",
    "approach": r"\b(?:approach|solution|proposal|recommendations?)\b|^scope$",
}
_ROLE_PATTERNS = {role: re.compile(pattern) for role, pattern in _ROLES.items()}
_ONLY_A_PART = re.compile(
    rf"(?:(?:project|technical|executive|key|problem) )?(?:{_BACKGROUND}|scope|steps|tasks|implementation|plan)"
    r"(?: (?:plan|steps|state|statement))?"
)
_MOST_WORDS = 6  # a longer title describes a topic, so its words give it no role
_REMARK = re.compile(r"[(（\[]([^()（）\[\]]*)[)）\]]")
_CODE = re.compile(r"`[^`]*`")

_PHASE_WORDS = "phase|stage|milestone|wave|sprint|chunk|part|week|iteration|fase|faza|фаза|этап|阶段|階段|フェーズ"
_STEP_WORDS = "step|task|étape|etapa|paso|passo|schritt|шаг|步骤|任务|ステップ|タスク|단계|第"
_NO_STEP_WORDS = re.compile(
    "option|alternative|approach|scenario|flow|example|case|question|risk|decision|appendix|[pvq]"
)
_DIGITS = r"[0-9]{1,9}(?:\.[0-9]{1,9})*(?:[a-zA-Z]\b)?"
_SIGNS = r"(?:[^\w\[]|_|\[[ xX]\])*"
_SEPARATOR = r"\**(?:\s*[:：]|\\?[.)](?![0-9])|\s+[-–—]\s)"
_NUMBERINGS = [
    re.compile(_SIGNS + pattern + r"\s*")
    for pattern in (
        rf"(?P<word>(?i:{_PHASE_WORDS}|{_STEP_WORDS}))\s*#?(?P<label>{_DIGITS}|(?<=\s)(?:[IVX]+|[A-Z])\b)(?:{_SEPARATOR})?",
        rf"(?P<word>(?i:final\s+(?:phase|step)))\b(?P<label>)(?:{_SEPARATOR})?",
        rf"(?P<word>)(?P<label>{_DIGITS}|[A-Z](?=[.)]\s))(?:{_SEPARATOR}|、|(?<=\.[0-9])\s|(?<=\.[0-9]{{2}})\s)",
        rf"(?P<word>[^\W\d_]{{1,12}})(?:[ -]#?|(?=[0-9]))(?P<label>[0-9]{{1,2}}|[A-Z]){_SEPARATOR}",
    )
]
_ABOUT_A_STEP = re.compile(r"(?:notes|summary|status|results|overview|details)\W*", re.IGNORECASE)  # `Phase 1 notes`
_REMARK_IN_FRONT = re.compile(r"(?P<remark>\([^()]*\))\s*[:：–—-]\s+(?P<title>.+)")  # `Step 4 (optional): Polish`
_NO_ORDER = re.compile(r"\W*(?:do not|don['’]t|never|(?:option|alternative) [0-9a-z])\b", re.IGNORECASE)
_TICKS = "✅✓✔☑"
_DONE = re.compile(
    rf"^\W*(?:\[[xX]\]|[{_TICKS}])|^(?:[\w ]*[0-9][.:)] )?\**~~.*~~\W*$"
    rf"|[{_TICKS}]\W*$|[{_TICKS}]\ufe0f?\s+\**(?:[(（]|[A-Z][a-zà-ÿ]|DONE|COMPLETE)"
    r"|[(\[](?i:done|completed?)[)\]]|[^\s0-9]\s+[-–—]\s+\**(?i:done|completed?)\W*$"
)
_OPTIONAL = re.compile(r"[(\[]optional\b|^\W*optional\W*:", re.IGNORECASE)


class Numbered(NamedTuple):
    """The parts of a numbered title. `Step 2: Build` has the word `step`, the label `2` and the rest `Build`."""

    word: str
    label: str
    rest: str

    @property
    def is_phase(self) -> bool:
        return bool(re.fullmatch(rf"(?:final\s+)?(?:{_PHASE_WORDS})", self.word))

    @property
    def is_named(self) -> bool:
        """True if the word before the number means work, as `Step` and `Phase` do and `Component` does not."""
        return bool(re.fullmatch(rf"(?:final\s+)?(?:{_PHASE_WORDS}|{_STEP_WORDS})", self.word))


def parse_numbered(title: str) -> Numbered | None:
    """Return the parts of a title such as `2. Build`, `Phase B` or `Fix 3: The cache`, or None if it has no number."""
    found = next(filter(None, (pattern.match(title) for pattern in _NUMBERINGS)), None)
    if not found or _NO_STEP_WORDS.fullmatch(word := found["word"].casefold()):
        return None
    rest = title[found.end() :]
    if word and _ABOUT_A_STEP.fullmatch(rest) and found[0].rstrip().endswith(found["label"]):
        return None
    if rest.count("**") % 2:  # the bold text began before the label
        rest = rest.replace("**", "", 1)
    if remark := _REMARK_IN_FRONT.fullmatch(rest):
        rest = f"{remark['title']} {remark['remark']}"
    return Numbered(word, found["label"], rest.strip())


def role_of(title: str) -> Role:
    """Return the role of a section with this title, or "" if the title does not show one."""
    title = _CODE.sub("code", title)
    name, *remarks = map(_words, [*re.split(r"[:：]|\s[-–—]\s", _REMARK.sub("", title)), *_REMARK.findall(title)])
    for role in ("excluded", "later"):
        if any(_ROLE_PATTERNS[role].search(remark) for remark in remarks):
            return role
    if len(name.split()) > _MOST_WORDS:
        if re.search(_CHOICES, name):
            return "background"
        return ""
    return next((role for role, pattern in _ROLE_PATTERNS.items() if pattern.search(name)), "")


def aside_role(step: str) -> Role:
    """Return "later" or "excluded" if a step's title says so, as `Sync (deferred)` does. Otherwise return ""."""
    parts = re.split(r"[:：❌,()（）\[\]]|\s[-–—]\s", _CODE.sub("code", step))[1:]
    parts += re.findall(r"^([^:：]*)[:：]", step)
    for part in map(_words, parts):
        if re.fullmatch(_EXCLUDED, part):
            return "excluded"
        if re.fullmatch(rf"(?:for )?(?:{_LATER})(?: (?:{_IDEAS}))?|(?:deferred|postponed) (?:until|till|to) .*", part):
            return "later"
    return ""


def aside_role_in_brackets(text: str) -> Role:
    """Return "later" or "excluded" if a remark in brackets says so. Otherwise return ""."""
    remarks = _REMARK.findall(_CODE.sub("code", text))
    return aside_role("".join(f"({remark})" for remark in remarks))


def forbids_or_offers(entry: str) -> bool:
    """True if a list entry is a prohibition or an option, such as `Do not push` or `Option A: Redis`."""
    return bool(_NO_ORDER.match(entry))


def is_chapter_title(title: str) -> bool:
    """True if the title names a usual chapter, such as `Context` or `Implementation plan`, and so is not a step."""
    return bool(_ONLY_A_PART.fullmatch(_words(title)))


def is_done(step: str) -> bool:
    return bool(_DONE.search(_CODE.sub("code", step)))


def is_optional(step: str) -> bool:
    return bool(_OPTIONAL.search(step))


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.casefold()))
