"""Each holds on every system, and most can fail only on macOS or Windows."""

import os
import shlex
import subprocess
import sys
import threading

from flybridge import system
from flybridge.store.live import activity
from tests.support.systems import not_under_wine


def test_a_file_is_replaced_although_a_reader_has_it_open(tmp_path):
    (file := tmp_path / "file").write_bytes(b"old")
    (draft := tmp_path / "draft").write_bytes(b"new")
    reader = file.open("rb")
    (closing := threading.Timer(0.01, reader.close)).start()
    system.replace(draft, file)
    closing.join()
    assert file.read_bytes() == b"new"


@not_under_wine("appends with a seek and a write")
def test_hooks_that_append_at_once_overwrite_nothing(tmp_path):
    code = """if True:
        import sys
        from flybridge.store.live import activity
        sys.stdin.read()
        for number in range(300):
            activity.record_call(sys.argv[1], "api", 1.0, "Read", str(number))
    """
    hooks = [subprocess.Popen([sys.executable, "-c", code, tmp_path], stdin=subprocess.PIPE) for _ in range(4)]
    for hook in hooks:
        hook.stdin.close()
    assert [hook.wait() for hook in hooks] == [0] * 4
    assert len(activity.read_lines(activity.calls_file(str(tmp_path), "api"))) == 1200


def test_a_file_has_one_name_whatever_case_is_typed(tmp_path):
    (tmp_path / "Shop").mkdir()
    (tmp_path / "Shop" / "Cart.py").touch()
    typed = tmp_path / "shop" / "cart.py"
    listed = tmp_path / "Shop" / "Cart.py" if typed.exists() else typed  # where case counts, it is another file
    assert system._as_listed(str(typed)) == system.real_path(typed) == str(listed)
    assert system._as_listed(str(typed.with_name("New.py"))) == str(listed.with_name("New.py"))


def test_the_shell_and_doctor_read_a_command_alike(tmp_path):
    (folder := tmp_path / ("Ann at work" if sys.platform == "win32" else "Ann's work & play")).mkdir()
    (script := folder / "show.py").write_bytes(b"print(__file__)")
    line = system.command_line([sys.executable, str(script)])
    for command, shell in ((line, True), (shlex.split(line), False)):
        shown = subprocess.run(command, shell=shell, capture_output=True, encoding="utf-8", check=True).stdout
        assert os.path.samefile(shown.strip(), script)
