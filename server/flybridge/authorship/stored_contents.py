"""The stored contents of a checkout's versions, in its `contents/` folder.

A content is named by its checksums. A large one is named `FILE:LENGTH`, for the first bytes of a stored file, so that a
file which only grows, such as a log, is stored once and then added to.
"""

import os
import zlib

from flybridge import stored_paths, system

_LARGE_BYTES = 64 * 1024


class StoredContents:
    def __init__(self, folder: str) -> None:
        self.folder = os.path.join(folder, stored_paths.CONTENTS)
        self.bytes_added = 0
        self.files_added = 0
        self.stored: set[str] = set()  # the files of the contents that `store` was given

    def read(self, name: str) -> bytes:
        file, _, length = name.partition(":")
        with open(os.path.join(self.folder, file), "rb") as stream:
            content = stream.read(int(length or -1))
        if length and len(content) < int(length):
            raise OSError(f"The stored content {name} was cut short.")
        return content

    def store(self, content: bytes, previous: str = "") -> str:
        """Store a content unless it is stored already, and return its name.

        `previous` names the content that the same file had before.
        """
        name = self._store(content, previous)
        self.stored.add(file_of(name))
        return name

    def _store(self, content: bytes, previous: str) -> str:
        is_large = len(content) >= _LARGE_BYTES
        if is_large and previous and (grown := self._append_to(previous, content)):
            return grown
        file, length = f"{zlib.crc32(content):08x}{zlib.adler32(content):08x}", ""
        if is_large:
            file, length = f"g{file}", f":{len(content)}"
        while os.path.exists(os.path.join(self.folder, file)):
            if self.read_if_whole(file + length) == content:
                return file + length
            file += "+"  # the checksums agree by chance
        draft = os.path.join(self.folder, "draft")
        with open(draft, "wb") as copy:
            copy.write(content)
        system.replace(draft, os.path.join(self.folder, file))
        self.bytes_added += len(content)
        self.files_added += 1
        return file + length

    def sync(self, name: str) -> None:
        """Flush a stored content to the disk."""
        with open(os.path.join(self.folder, file_of(name)), "r+b") as stream:
            system.sync(stream.fileno())

    def _append_to(self, previous: str, content: bytes) -> str:
        """Append to the previous content if the new one begins with it. Returns the new name, or "" if it could not."""
        before = self.read_if_whole(previous)
        if before == content:
            return previous
        if ":" not in previous or before is None or not content.startswith(before):
            return ""
        with open(os.path.join(self.folder, file_of(previous)), "ab") as stream:
            if stream.tell() != len(before):
                return ""
            stream.write(content[len(before) :])
        self.bytes_added += len(content) - len(before)
        return f"{file_of(previous)}:{len(content)}"

    def read_if_whole(self, name: str) -> bytes | None:
        """Return a stored content, or None if it is missing or cut short."""
        try:
            return self.read(name)
        except OSError:
            return None


def file_of(name: str) -> str:
    """Return the name of the file that holds a content, which is its name without `:LENGTH`."""
    return name.partition(":")[0]
