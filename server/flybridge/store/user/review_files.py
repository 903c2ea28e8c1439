"""The files of the person's review of a board: what they have seen, and their comments.

Both are kept outside the project. An agent must not mark its own lines as seen, nor write what is sent as the person's.
"""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError

from flybridge import stored_paths
from flybridge.model.comment import Comment
from flybridge.store.disk import replace_file
from flybridge.store.user.user_data import data_folder, key_of

_MOST_MARKS = 400_000  # lines of the file of marks, beyond which the older half is dropped


def _folder(board: Path) -> Path:
    return data_folder() / stored_paths.REVIEWS / key_of(board.resolve())


def _marks_file(board: Path) -> Path:
    return _folder(board) / "seen"


def size_of_marks(board: Path) -> int:
    try:
        return _marks_file(board).stat().st_size
    except FileNotFoundError:
        return 0


def read_marks(board: Path) -> set[str]:
    """Return the digests that are marked as seen. Each line of the file sets one (`+`) or clears one (`-`)."""
    try:
        lines = _marks_file(board).read_text(encoding="ascii", errors="replace").split()
    except FileNotFoundError:
        return set()
    if len(lines) > _MOST_MARKS:
        lines = lines[-_MOST_MARKS // 2 :]
        replace_file(_marks_file(board), "\n".join(lines).encode())
    last_signs = {line[1:]: line[0] for line in lines}
    return {digest for digest, sign in last_signs.items() if sign == "+"}


def add_marks(board: Path, digests: Iterable[str], *, is_seen: bool) -> int:
    """Set or clear the marks of these digests, and return by how many bytes the file has grown."""
    sign = "+" if is_seen else "-"
    _folder(board).mkdir(mode=0o700, parents=True, exist_ok=True)
    with _marks_file(board).open("ab") as stream:  # each line begins with its break, so a torn one spoils no other
        return stream.write("".join(f"\n{sign}{digest}" for digest in digests).encode())


def comment_files(board: Path) -> list[Path]:
    return sorted(_folder(board).glob("comment-*.json"))


def read_comments(board: Path) -> tuple[list[Comment], list[Path]]:
    """Return the comments, oldest first, and the files that hold none that can be read."""
    comments, damaged = [], []
    for file in comment_files(board):
        with suppress(FileNotFoundError):
            try:
                comments.append(Comment.model_validate_json(file.read_bytes()))
            except ValidationError:
                damaged.append(file)
    return sorted(comments, key=lambda comment: comment.written_at), damaged


def write_comment(board: Path, comment: Comment, *, durable: bool) -> None:
    _folder(board).mkdir(mode=0o700, parents=True, exist_ok=True)
    replace_file(_file_of(board, comment), comment.model_dump_json().encode(), durable=durable)


def delete_comment(board: Path, comment: Comment) -> None:
    _file_of(board, comment).unlink(missing_ok=True)


def _file_of(board: Path, comment: Comment) -> Path:
    return _folder(board) / f"comment-{comment.id}.json"
