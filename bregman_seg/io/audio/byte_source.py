"""The bytes of a file or a pipe, behind one interface."""

import os
from typing import Any

HISTORY_BYTES = 65 << 20  # enough to return to the start after the longest header that is allowed
_MAX_READ_BYTES = 1 << 20


class ByteSource:
    """A binary file whose positions count from where it stood when it was given. Even a pipe can go back a little."""

    def __init__(self, file: Any) -> None:
        self.position = 0  # of the next byte; assign to it to seek
        self.size: int | None = None  # in bytes; None for a pipe
        self.history = HISTORY_BYTES  # how many bytes of a pipe are kept once read; lower it after the header
        self._file, self._read_some = file, getattr(file, "read1", file.read)
        self._kept, self._kept_from = bytearray(), 0
        if file.seekable():
            self._start = file.tell()
            self.size = file.seek(0, os.SEEK_END) - self._start

    def read_some(self, size: int) -> bytes:
        """Return up to `size` bytes, waiting only if there are none. The result is empty at the end."""
        if not size:
            return b""
        content = self._read_pipe(size) if self.size is None else self._read_file(size)
        self.position += len(content)
        return content

    def read(self, size: int) -> bytes:
        """Return `size` bytes, or all that are left."""
        content = bytearray()
        while len(content) < size and (fresh := self.read_some(size - len(content))):
            content += fresh
        return bytes(content)

    def peek(self, position: int, size: int) -> bytes:
        """Return the bytes at `position`, and stay in place."""
        here, self.position = self.position, position
        content = self.read(size)
        self.position = here
        return content

    def count_up_to(self, position: int) -> int:
        """Return how many bytes there are before `position`. A pipe is read that far."""
        self.peek(position - 1, 1)
        return min(position, self._kept_from + len(self._kept) if self.size is None else self.size)

    def _read_file(self, size: int) -> bytes:
        if self.position >= (self.size or 0):
            return b""
        self._file.seek(self._start + self.position)
        return self._read_some(size)

    def _read_pipe(self, size: int) -> bytes:
        while self.position >= self._kept_from + len(self._kept):
            n_forgotten = max(0, len(self._kept) - self.history)
            del self._kept[:n_forgotten]
            self._kept_from += n_forgotten
            n_skipped = self.position - self._kept_from - len(self._kept)
            if not (fresh := self._read_some(min(n_skipped + size, _MAX_READ_BYTES))):
                return b""
            self._kept += fresh
        offset = self.position - self._kept_from
        return bytes(self._kept[offset : offset + size]) if offset >= 0 else b""
