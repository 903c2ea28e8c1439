"""Orders to erase: files in `activity/erasing/`, which whoever next holds the board's lock carries out.

An order is written before the commit that announces the erasure, and counts only once that commit is in the log.
"""

import os

from flybridge.model.erasure import Erasure
from flybridge.model.record import Value
from flybridge.store.disk import replace_file
from flybridge.store.folder import Folder
from flybridge.store.log.segments import Position


class Order(Value):
    erasure: Erasure
    doomed: tuple[str, ...] = ()  # the stored versions and snapshot objects to delete, relative to the board
    commit_at: Position | None = None  # where the announcing commit starts; None on a mirror, whose log is already done


def place_order(folder: Folder, order: Order) -> None:
    folder.erasing.mkdir(parents=True, exist_ok=True)
    file = folder.erasing / f"{len(os.listdir(folder.erasing)):03}.json"
    replace_file(file, order.model_dump_json().encode(), durable=True)


def orders_in(folder: Folder) -> list[Order]:
    return [Order.model_validate_json(file.read_bytes()) for file in sorted(folder.erasing.glob("[0-9]*.json"))]
