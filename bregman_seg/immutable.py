"""The base of values that learning replaces, and never changes."""

from dataclasses import fields
from typing import Any


class Immutable:
    """A frozen dataclass whose cached properties, which may hold kernels, are rebuilt and not pickled."""

    def __getstate__(self) -> dict[str, Any]:
        return {entry.name: getattr(self, entry.name) for entry in fields(self)}  # type: ignore[arg-type]
