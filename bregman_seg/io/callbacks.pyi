from collections.abc import Callable
from typing import Any

class Guard:
    error: BaseException | None
    def wrap(self, function: Callable[..., Any], failure: Any) -> Callable[..., Any]: ...
