"""The key that sends work back: as a verdict on a declared task that takes one, and else as a finding to its author."""

from flybridge.board.agents import reach
from flybridge.board.caller import Caller
from flybridge.board.notices import reader_for
from flybridge.changes.diffs import agent_diffs, version_sync
from flybridge.changes.work import label_of
from flybridge.evidence import findings, refresh
from flybridge.evidence.findings import Finding
from flybridge.model.agent import Agent
from flybridge.model.errors import ConflictError, NotFoundError
from flybridge.model.task import Task
from flybridge.model.wording import one_line
from flybridge.model.work_evidence import Flag
from flybridge_tui.dashboard.controller import Controller
from flybridge_tui.dashboard.intents import control_keys, sending, verdict_keys
from flybridge_tui.dashboard.intents.line_keys import selected_task_or_agent
from flybridge_tui.dashboard.screens.picker import Choice

_COMPOSER_ROWS = 16  # enough for the longest draft at 80 columns


async def send_back(controller: Controller) -> None:
    card = controller.picture.card(controller.selection.task)
    if card and not card.observed and (card.status != "completed" or card.awaits_merge):
        await verdict_keys.reject(controller, card)
        return
    subject, flag = selected_task_or_agent(controller), _flag_at_cursor(controller)
    found = await controller.perform(lambda person: _findings(person, subject, flag))
    if not found:
        raise NotFoundError(
            f"{label_of(subject)} has no flag, and no failed or stale tests. "
            f"{controller.keymap.label('message')} writes to its agent."
        )
    choices = [Choice(finding, finding.label, one_line(finding.fact, 200)) for finding in found]
    if choice := await control_keys.pick_unless_single(controller, "Send which finding", choices):
        await _write(controller, choice.value)


def _flag_at_cursor(controller: Controller) -> Flag | None:
    diff = controller.screen.diff
    if controller.screen.current is diff:
        return diff.current_flag
    return None


def _findings(person: Caller, subject: Task | Agent, flag: Flag | None) -> list[Finding]:
    """Return the present findings of a task or an agent. Given a flag, return only its finding."""
    store = person.store
    if isinstance(subject, Task):
        evidence, owner, tops = refresh.of_task(store, subject), subject.owner, [subject]
    else:
        evidence, owner, tops = refresh.of_agent(store, subject), subject.name, agent_diffs.tasks_of(store, subject)
    board = store.read()
    tasks = [one for top in tops for one in version_sync.family_of(board, board.task(top.id))]
    owner = board.present_name(owner)
    if flag:
        return [findings.of_flag(flag, findings.author_of(board, flag, tasks) or owner)]
    return findings.findings_in(store, evidence, owner, tasks)


async def _write(controller: Controller, finding: Finding) -> None:
    """Show the finding as a draft that the person can edit, and send what they make of it."""
    board = controller.store.read()
    reader = reader_for(board, finding.author) if board.find_agent(finding.author) else None
    if not reader or reader.presence == "ended":
        raise ConflictError(f"{finding.author or 'Its author'} is gone, so nobody would read a finding.")
    title, draft = f"To {reader.name}: {finding.label}", finding.draft_for(reader.name)
    if finding.flag and finding.flag.file:
        title += f" in {one_line(finding.flag.file, 60)}:{finding.flag.line or 1}"
    controller.drafts[title] = controller.drafts.get(title) or draft
    # The draft quotes the board, and nothing from there is typed into a host as the person's own words.
    prompt = controller.prompt(title, "send", lambda text: sending.send(controller, reader.name, text, is_typed=False))
    prompt.advice = f"{reader.name} gets it {reach.when_reached(reader, wakes=True)}"
    prompt.composer.styles.max_height = _COMPOSER_ROWS
    prompt.keeps_draft = lambda text: text != draft  # the facts may differ the next time
    await controller.open(prompt)
