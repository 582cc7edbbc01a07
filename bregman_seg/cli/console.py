"""Results go to standard output; messages and progress to standard error."""

import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import Any

import typer

FAULTS = (ValueError, OSError, MemoryError)  # what bad input raises; anything else is a bug, and keeps its traceback
Progress = Callable[[str, float], None]
_BAR_DELAY_SECONDS = 1
_LOG_INTERVAL_SECONDS = 5


def printable(text: Any) -> str:
    """Return `text` with its control characters spelled out, so that no name or label can drive the terminal."""
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in str(text))


def say(message: str) -> None:
    """Print a line on standard error."""
    print(printable(message), file=sys.stderr, flush=True)


def describe(fault: BaseException) -> str:
    """Return what went wrong, in the command line's terms."""
    if isinstance(fault, FileExistsError):
        return f"{fault.filename} exists; pass --force to replace it."
    if isinstance(fault, OSError) and fault.filename:
        return f"{fault.filename}: {fault.strerror}."
    return "There is not enough memory." if isinstance(fault, MemoryError) else str(fault)


def reporting_faults(command: Callable[..., None]) -> Callable[..., None]:
    """Make `command` end with one line and an exit status, where it would with a traceback."""

    @wraps(command)
    def run(**options: Any) -> None:
        with warnings.catch_warnings(), _raising_on_termination():
            warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
            try:
                command(**options)
            except FAULTS as fault:
                say(f"error: {describe(fault)}")
                raise typer.Exit(1) from None
            except Terminated as termination:
                raise typer.Exit(128 + termination.args[0]) from None
            except KeyboardInterrupt:
                say("Interrupted.")
                raise typer.Exit(130) from None

    return run


class Terminated(KeyboardInterrupt):
    """A signal asked the command to end; the argument is its number. It is cleaned up after as Ctrl-C is."""


@contextmanager
def _raising_on_termination() -> Iterator[None]:
    """Turn the signals that would end the process at once, and leave its unfinished files, into `Terminated`."""
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    is_main_thread = threading.current_thread() is threading.main_thread()
    numbers = [number for number in numbers if is_main_thread and signal.getsignal(number) == signal.SIG_DFL]

    def handle_all(handler: Any) -> None:
        for number in numbers:
            signal.signal(number, handler)

    def terminate(number: int, frame: Any) -> None:
        handle_all(signal.SIG_IGN)  # a second signal must not cut the cleaning short
        raise Terminated(number)

    handle_all(terminate)
    try:
        yield
    finally:
        handle_all(signal.SIG_DFL)


def emit(content: bytes) -> bool:
    """Write to standard output at once, and return whether anything still reads it."""
    try:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
    except OSError as error:
        silence(sys.stdout.fileno())  # or Python would fail to flush it again on exit
        if isinstance(error, BrokenPipeError):
            return False
        raise OSError(error.errno, error.strerror, "Standard output") from error
    return True


def silence(descriptor: int) -> None:
    """Point a file descriptor at the null device."""
    null = os.open(os.devnull, os.O_RDWR)
    os.dup2(null, descriptor)
    os.close(null)


def format_table(records: Sequence[dict[str, Any]], columns: Sequence[str]) -> bytes:
    """Return `records` in aligned columns, for a person to read; `columns` head a table that has no rows."""
    laid_out = []
    for name in dict.fromkeys(name for record in records for name in record) or columns:
        values = ["" if record.get(name) is None else record[name] for record in records]
        cells = [name, *(f"{value:.3f}" if isinstance(value, float) else printable(value) for value in values)]
        align = str.rjust if any(isinstance(value, int | float) for value in values) else str.ljust
        width = max(map(len, cells))
        laid_out.append([align(cell, width) for cell in cells])
    text = "".join("  ".join(row).rstrip() + "\n" for row in zip(*laid_out, strict=True))
    return text.encode(sys.stdout.encoding or "utf-8", errors="replace")


@contextmanager
def showing_progress(title: str, *, quiet: bool) -> Iterator[Progress]:
    """Yield ``progress(description, fraction)``: a bar on a terminal, a line now and then in a log, none if quick."""
    on_terminal = sys.stderr.isatty()
    began = time.monotonic()
    due = began + (_BAR_DELAY_SECONDS if on_terminal else _LOG_INTERVAL_SECONDS)
    bar: Any = None

    def progress(description: str, fraction: float) -> None:
        nonlocal due, bar
        if quiet or time.monotonic() < due:
            return
        if on_terminal:
            bar = bar or _start_bar()
            bar.update(bar.task_ids[0], description=printable(f"{title}: {description}"), completed=fraction)
        else:
            say(f"{title}: {description}, {fraction:.0%}")
            due = (now := time.monotonic()) + max(_LOG_INTERVAL_SECONDS, (now - began) / 4)

    try:
        yield progress
    finally:
        if bar is not None:
            bar.stop()


def _start_bar() -> Any:
    from rich import progress
    from rich.console import Console

    columns = progress.TextColumn("{task.description}", markup=False), progress.BarColumn()
    bar = progress.Progress(
        *columns, progress.TaskProgressColumn(), console=Console(stderr=True), transient=True, redirect_stdout=False
    )
    bar.add_task("", total=1)
    bar.start()
    return bar
