"""The standard streams and signals. Results go to standard output; messages and progress go to standard error."""

import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import wraps
from typing import Any, BinaryIO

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


def announce(message: str, quiet: bool) -> None:
    """Say what was done, unless asked to be quiet."""
    if not quiet:
        say(message)


def count(number: int, noun: str) -> str:
    """Return "1 label" or "2 labels"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def describe(fault: BaseException) -> str:
    """Return what went wrong, in the command line's terms."""
    if isinstance(fault, FileExistsError):
        return f"{fault.filename} exists; pass --force to replace it."
    if isinstance(fault, OSError) and fault.filename:
        return f"{fault.filename}: {fault.strerror}."
    return "There is not enough memory." if isinstance(fault, MemoryError) else str(fault)


def reporting_faults(command: Callable[..., None]) -> Callable[..., None]:
    """Make bad input or an interruption end `command` with a message and an exit status, instead of a traceback."""

    @wraps(command)
    def run(**options: Any) -> None:
        # A second signal is ignored, so that it cannot cut the removal of unfinished files short.
        with warnings.catch_warnings(), on_first_signal(_fatal_signals(), _terminate, ignore_later=True):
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
    """A signal, whose number is the argument, asked the command to end. Unfinished files are removed as for Ctrl-C."""


def _terminate(number: int) -> None:
    raise Terminated(number)


def _fatal_signals() -> list[int]:
    """Return the signals that would end the process at once, and that this thread is allowed to handle."""
    if threading.current_thread() is not threading.main_thread():
        return []
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    return [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]


@contextmanager
def on_first_signal(numbers: list[int], action: Callable[[int], None], *, ignore_later: bool) -> Iterator[None]:
    """Call `action` with the first of these signals to arrive. Later ones are ignored, or handled as before."""
    before = {number: signal.getsignal(number) for number in numbers}

    def install(handlers: dict[int, Any]) -> None:
        for number, handler in handlers.items():
            signal.signal(number, handler)

    def handle(number: int, frame: Any) -> None:
        install(dict.fromkeys(numbers, signal.SIG_IGN) if ignore_later else before)
        action(number)

    install(dict.fromkeys(numbers, handle))
    try:
        yield
    finally:
        install(before)


def standard_input() -> BinaryIO:
    """Return standard input, unless it would wait for a keyboard."""
    if sys.stdin is None or sys.stdin.isatty():
        raise ValueError("Nothing is piped to standard input. Pipe audio in, or name a file.")
    return sys.stdin.buffer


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
    """Yield ``progress(description, fraction)``: a bar on a terminal, or lines in a log. Quick work shows neither."""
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
