"""Keys for standing rules."""

from flybridge.board import messages, standing_rules
from flybridge.board.caller import Caller
from flybridge.model.errors import ConflictError
from flybridge.model.wording import listing
from flybridge_tui.dashboard.controller import BaseController, Controller
from flybridge_tui.dashboard.screens.picker import Choice


async def show(controller: Controller) -> None:
    """List the standing rules, and let the person add or remove one. With no rules, ask for the first at once."""
    board = controller.store.read()
    choices: list[Choice[int]] = [Choice(0, "Add a rule")]
    for rule in board.rules():
        waiting = standing_rules.yet_to_hear(board, rule)
        note = f"not told: {listing(waiting, 2)}" if waiting else ""
        choices.append(Choice(rule.id, f"{rule.id}  {rule.text}", note))
    choice: Choice[int] | None = choices[0]
    if len(choices) > 1:
        choice = await controller.pick("Standing rules", choices)
    if choice and not choice.value:
        prompt = controller.prompt("New standing rule", "keep", lambda text: keep(controller, text))
        prompt.advice = "Every agent is told, now and later"
        await controller.open(prompt)
    elif choice and await controller.confirm(f"Remove rule {choice.value}", choice.label.partition("  ")[2]):
        await controller.perform(lambda person: standing_rules.remove(person, choice.value))
        controller.say(f"Removed rule {choice.value}.")


async def keep(controller: BaseController, text: str) -> None:
    """Add the text as a standing rule, which every agent is told."""

    def add(person: Caller) -> int:
        if not controller.picture.live:
            raise ConflictError("Replay is read-only.")
        if messages.mail_is_withheld(person.store.folder.path):
            raise ConflictError("Git tracks the board's log, so no agent would be told. Run `flybridge doctor`.")
        return standing_rules.add(person, text).id

    number = await controller.perform(add)
    controller.say(f"Rule {number} stands, for every agent. {controller.keymap.label('rules')} lists the rules.")
