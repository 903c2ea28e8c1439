"""Keys that answer a host's prompt, or lead to the terminal that shows it."""

from collections.abc import Callable

from flybridge.board.agents import waits
from flybridge.board.caller import Caller
from flybridge.model.errors import ConflictError, InvalidError
from flybridge.model.waits import Request
from flybridge.model.wording import visible
from flybridge_tui.dashboard.controller import BaseController, Controller
from flybridge_tui.dashboard.drawing.grants import names_of
from flybridge_tui.dashboard.drawing.queue import where
from flybridge_tui.dashboard.intents import control_keys
from flybridge_tui.dashboard.screens.queue import Decision
from flybridge_tui.terminal import tmux

_REFUSALS = {"deny": "Denied", "return": "Returned", "decline": "Declined"}


async def decide(controller: BaseController, decision: Decision, request: Request, answers: list[str]) -> None:
    """Carry out the person's decision on a host's prompt that this dashboard holds.

    A prompt may ask several questions. `answers` collects the answers, and all are sent together with the last one.
    """
    server, name = controller.prompt_server, decision.need.agent
    what = f"{name}'s {_noun_for(request)}"
    if decision.companions and decision.verb in ("allow", "deny"):
        what = f"the requests of {names_of([name or '', *(one.agent for one in decision.companions)])}"

    def answer(_: Caller, text: str) -> None:
        if not text.strip():
            raise InvalidError("That option has no words. Write an answer.")
        if len(answers) + 1 < len(request.questions):
            answers.append(text)
        else:
            server.answer(request, [*answers, text])

    def allow(person: Caller) -> list[str]:
        server.allow(request, decision.reach)
        return _answer_companions(person, decision, server.allow)

    async def deny(reason: str) -> None:
        def deny_all(person: Caller) -> list[str]:
            server.deny(request, reason)
            return _answer_companions(person, decision, lambda other: server.deny(other, reason))

        missed = await controller.perform(deny_all)
        _report(controller, decision, _REFUSALS[decision.verb], what, missed)

    is_last = len(answers) + 1 == len(request.questions)
    match decision.verb:
        case "allow":
            _report(controller, decision, "Allowed", what, await controller.perform(allow))
        case "approve":
            await controller.perform(allow)
            controller.say(f"Approved {what}.")
        case "deny" | "return" | "decline":
            prompt = controller.prompt(f"{decision.verb.capitalize()} {what}", decision.verb, deny)
            prompt.context, prompt.advice, prompt.takes_nothing = request.line, "A reason, if you have one", True
            await controller.open(prompt)
        case "answer":
            await controller.perform(lambda person: answer(person, decision.option))
            if is_last:
                controller.say(f"Answered {name}.")
            else:
                controller.say("")
        case "write" if request.questions:
            asked = visible(request.questions[len(answers)].text)
            if await controller.ask(f"Answer {name}", "send", answer, context=asked) and is_last:
                controller.say(f"Answered {name}.")
        case "back":
            answers.pop()
        case "hand back":
            await controller.perform(lambda _: server.hand_back(request))
            controller.say(f"Handed {what} back to its host.")


def _answer_companions(person: Caller, decision: Decision, send: Callable[[Request], None]) -> list[str]:
    """Send a verdict for each of the decision's companions, and return the agents that still wait all the same.

    One that has gone on meanwhile is no failure: some hosts release what a new rule covers by themselves.
    """
    missed = []
    for companion in decision.companions:
        try:
            send(companion.request)
        except ConflictError:
            if waits.find(person.store.read(), companion.request):
                missed.append(companion.agent)
    return missed


def _report(controller: BaseController, decision: Decision, done: str, what: str, missed: list[str]) -> None:
    if decision.reach:
        controller.say(f"{done} {what}, and the like from now on in this {decision.reach}.")
    else:
        controller.say(f"{done} {what}.")
    if missed:
        controller.warn(f"Your answer did not reach {names_of(missed)}, whose prompt has gone back to its host.")


def _noun_for(request: Request) -> str:
    if request.kind == "plan":
        return "plan"
    if request.questions:
        return "question"
    return "request"


async def terminal(controller: Controller) -> None:
    if agent := await control_keys.chosen_agent(controller, "Go to"):
        await go_to_terminal(controller, agent.name)


async def go_to_terminal(controller: BaseController, name: str) -> bool:
    """Switch tmux to the pane of the agent's host, and return True.

    Prompts that hide the host's own dialog are handed back first. If the pane cannot be reached from here, say where
    the host runs and return False.
    """
    server = controller.prompt_server

    def go(person: Caller) -> str:
        board = person.store.read()
        root = waits.root_of(board, board.agent(name))
        process, is_here = root.shown_by, root.machine == person.store.log.machine
        if waits.has_exited(root):
            raise ConflictError(f"The host of {name} has exited.")
        if not (process and is_here and tmux.has_pane(process.tmux_pane, process.tty)):
            return f"{name} runs {where(root, is_here=is_here)}."
        for wait in (wait for one in waits.session_of(board, root) for wait in one.waits):
            if (request := server.held.get(wait.request)) and request.hides_dialog and not request.has_no_dialog:
                server.hand_back(request)
        tmux.go_to(process.tmux_pane)
        return ""

    place = await controller.perform(go)
    controller.say(place)
    return not place
