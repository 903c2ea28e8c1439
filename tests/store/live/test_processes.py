"""A process is its machine, its pid and its start time."""

import os
import socket
import subprocess
import sys

import psutil
import pytest

from flybridge.model.waits import Process
from flybridge.store.live import machine, processes
from flybridge.store.location import TOKEN_VARIABLE

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux counts start times from its own start")


@pytest.fixture
def child():
    waiting = [sys.executable, "-c", "input()"]
    with subprocess.Popen(waiting, stdin=subprocess.PIPE, env=os.environ | {TOKEN_VARIABLE: f"{os.getpid()}"}) as one:
        yield one
        one.kill()


def with_fields(process, **fields):
    return Process.model_validate_json(process.model_copy(update=fields).model_dump_json())


def as_in_format_2(pid, **fields):
    found = psutil.Process(pid)
    namespace = f" {os.readlink('/proc/self/ns/pid')}" if sys.platform == "linux" else ""
    stored = {"pid": pid, "name": found.name(), "started": found.create_time()}
    return Process.model_validate(stored | {"space": socket.gethostname() + namespace} | fields)


def test_a_process_is_judged_after_the_machine_got_another_name(child, monkeypatch):
    process = with_fields(processes.described(child.pid))
    monkeypatch.setattr(socket, "gethostname", lambda: "dhcp-17")
    machine.identity.cache_clear()
    assert processes.is_alive(process) is True
    child.kill()
    child.wait()
    assert processes.is_alive(process) is False


def test_a_process_on_another_machine_of_the_same_name_is_not_judged(child):
    assert processes.is_alive(with_fields(processes.described(child.pid), machine_id="another")) is None


def test_a_pid_that_the_same_program_has_taken_since_is_not_the_process(child):
    process = processes.described(child.pid)
    assert processes.is_alive(with_fields(process, started=process.started - 0.5)) is False


@on_linux
def test_setting_the_clock_ends_no_process(child, monkeypatch):
    process, before = processes.described(child.pid), psutil.Process(child.pid).create_time()
    set_ahead = psutil.boot_time() + 3600
    monkeypatch.setattr("psutil._pslinux.boot_time", lambda: set_ahead)
    assert psutil.Process(child.pid).create_time() == pytest.approx(before + 3600, abs=2)
    assert processes.is_alive(process) is True


@on_linux
def test_no_process_outlives_a_restart_and_a_copy_of_the_machine_is_not_judged(child):
    earlier = with_fields(processes.described(child.pid), boot="an earlier one")
    assert processes.is_alive(earlier) is False
    assert processes.is_alive(with_fields(earlier, space="the-copy")) is None


def test_a_record_of_format_2_is_judged_as_far_as_it_tells(child):
    process = as_in_format_2(child.pid)
    assert processes.is_alive(process) is True
    assert processes.is_alive(as_in_format_2(child.pid, space="elsewhere")) is None
    assert processes.is_alive(as_in_format_2(child.pid, started=1.0)) is None
    assert processes.is_alive(as_in_format_2(child.pid, started=1.0, name="another")) is False
    child.kill()
    child.wait()
    assert processes.is_alive(process) is False


@pytest.mark.parametrize("fault", [SystemError, OSError])
def test_a_process_that_cannot_be_read_keeps_no_other_from_being_ended(child, monkeypatch, fault):
    environ = psutil.Process.environ

    def only_the_childs(process):
        if process.pid != child.pid:
            raise fault("as psutil does on macOS")
        return environ(process)

    monkeypatch.setattr(psutil.Process, "environ", only_the_childs)
    assert processes.end_marked({f"{os.getpid()}"})
    assert child.wait(30) != 0
