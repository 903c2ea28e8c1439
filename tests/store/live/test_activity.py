"""The activity files, which hooks write without a lock."""

import os

from flybridge.store.live import activity, activity_records


def test_calls_are_capped_while_edits_and_the_last_sighting_stay(tmp_path):
    board = str(tmp_path)
    activity.record_edits(board, "api", 1, [str(tmp_path / "first.py")])
    for second in range(2, 3_000):
        activity.record_call(board, "api", second, "Edit", "x" * 500)
        activity.record_edits(board, "api", second, [str(tmp_path / ("y" * 500))])

    assert os.path.getsize(activity.calls_file(board, "api")) <= 128 * 1024
    assert os.path.getsize(activity.edits_file(board, "api")) <= 1024 * 1024
    assert activity.last_seen(board, "api") == 2_999
    assert activity_records.last_call(tmp_path, "api") == (2_999, "Edit", "x" * 120)
    assert activity_records.edits_since(tmp_path, "api", tmp_path, 0, 1)[:3] == ({"first.py", "y" * 500}, False, False)
