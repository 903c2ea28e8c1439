"""What a host's `launch.py` provides, as `LAUNCH`, so that `flybridge run` can start the host."""

from abc import ABC, abstractmethod
from collections.abc import Sequence


class HostLauncher(ABC):
    """How to start one host on a task: in a terminal window, and perhaps with no terminal too."""

    runs_headless = True  # it can run with no terminal, and then reads its prompt from stdin
    reads_stdin_in_window = False  # in a window too it reads its prompt from stdin, and still gets the keyboard
    session_variables: tuple[str, ...] = ()  # it sets these for its child processes; a new session must not get them

    @abstractmethod
    def command(self, extra: Sequence[str], session: str, *, in_window: bool) -> list[str]:
        """Return the command line that starts the host, with the person's `extra` arguments in it.

        If `session` is not empty, the command resumes the session with that id.

        It must grant no permission, so that the person's own settings apply. It must not hold the prompt, since other
        users can read a command line. A host that cannot read the prompt from stdin is given `handover.OPENER`.
        """
