"""Running `flybridge` or its hook in a process that is killed, or finds the disk full, at a chosen step.

A step is any call that changes a file or starts a program. The processes are forked from one that has imported the
product, so each costs next to nothing.
"""

import errno
import multiprocessing
import os
import signal
import sys
import tempfile

import pytest

needs_fork = pytest.mark.skipif(sys.platform != "linux", reason="forks processes and kills them")
KILLED = -9
_CHANGES = ("os.rename", "os.remove", "os.mkdir", "os.rmdir", "os.chmod", "os.link", "os.symlink", "subprocess.Popen")


def run_until(step, folder, *arguments, counting_from="", mishap="kill", given=""):
    """Return the exit code. Steps count from the first that names `counting_from`. `given` is a hook's payload."""
    context = multiprocessing.get_context("forkserver")
    preloaded = ["flybridge_tui.cli.work.lines", "flybridge.hooks.hook_handler", "flybridge.repo.gitpython"]
    context.set_forkserver_preload([*preloaded, "flybridge.sessions.observed_tasks", "pytest"])
    orders = (step, str(folder), list(map(str, arguments)), counting_from, mishap, given, dict(os.environ))
    process = context.Process(target=_run, args=orders)
    process.start()
    process.join()
    exit_code = process.exitcode
    process.close()
    return exit_code


def _run(step, folder, arguments, counting_from, mishap, given, environment):
    from flybridge.hooks import hook
    from flybridge_tui import cli

    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    with tempfile.TemporaryFile() as payload, open(os.devnull, "wb") as nowhere:
        payload.write(given.encode())
        payload.seek(0)
        for stream, descriptor in ((payload, 0), (nowhere, 1), (nowhere, 2)):
            os.dup2(stream.fileno(), descriptor)
    sys.stdin, sys.argv = open(0, encoding="utf-8", closefd=False), ["flybridge", *arguments]  # noqa: SIM115
    steps = []

    def count(event, details):
        makes_a_file = event == "open" and isinstance(details[0], str | os.PathLike) and details[2] & os.O_CREAT
        if (makes_a_file or event in _CHANGES) and (steps or counting_from in str(details)):
            steps.append(event)
            if len(steps) > step and mishap == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            if len(steps) > step and makes_a_file and not os.path.exists(details[0]):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    sys.addaudithook(count)
    (hook if given else cli).main()
