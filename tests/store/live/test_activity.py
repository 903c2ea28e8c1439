"""The activity files, which hooks write without a lock."""

import os

from flybridge.store.live import activity, activity_records


def test_calls_are_capped_while_the_last_sighting_stays(tmp_path):
    board = str(tmp_path)
    for second in range(2, 3_000):
        activity.record_call(board, "api", second, "Edit", "x" * 500)

    assert os.path.getsize(activity.calls_file(board, "api")) <= 128 * 1024
    assert activity.last_seen(board, "api") == 2_999
    assert activity_records.last_call(tmp_path, "api") == (2_999, "Edit", "x" * 120)
