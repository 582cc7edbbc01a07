"""``bregman-seg live``."""

import json
import math
import signal
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Annotated, Any, BinaryIO

from typer import Argument, Option

import bregman_seg
from bregman_seg.cli import options
from bregman_seg.cli.console import emit, on_first_signal, silence, standard_input

_PIPE_BYTES = 1 << 20  # the most that Linux allows by default; 12 s of 16-bit mono at 44.1 kHz


def live(
    audio: Annotated[
        str, Argument(metavar="AUDIO", show_default=False, help="A file or named pipe to read instead.")
    ] = "-",
    sr: Annotated[
        int | None, Option("--sr", "--rate", "-r", min=1, metavar="HZ", help="Sample rate of raw PCM; WAV has its own.")
    ] = None,
    channels: Annotated[int, Option("--channels", "-c", min=1, metavar="N", help="Channels in raw PCM.")] = 1,
    encoding: Annotated[
        str,
        Option(
            metavar="NAME",
            help="Samples of raw PCM, as FFmpeg names them: s16le, s24le, s32le, f32le, u8 ...; "
            "s24_32le is ALSA's S24_LE.",
        ),
    ] = "s16le",
    segments: Annotated[bool, Option(help="Print the start and end of each segment.")] = True,
    onsets: Annotated[bool, Option(help="Print each onset.")] = True,
    n_states: options.NStates = None,
    typical_duration: options.TypicalDuration = None,
    max_latency: options.MaxLatency = None,
    sensitivity: options.Sensitivity = None,
    model: options.Model = None,
    save_model: options.SaveModel = None,
    learn: Annotated[bool, Option(help="Go on learning; --no-learn keeps a --model as it is.")] = True,
    channel: options.Channel = None,
    fmin: options.Fmin = None,
    fmax: options.Fmax = None,
    seed: options.Seed = None,
    force: options.Force = False,
    quiet: options.Quiet = False,
) -> None:
    """Label audio from a pipe as it arrives.

    Standard input is a WAV stream, or raw PCM with --sr. Each event is printed as a line of JSON. Ctrl-C
    ends the last segment, and then the command.

    \b
      arecord -q -t raw -f S16_LE -r 44100 | bregman-seg live --sr 44100
      ffmpeg -v error -re -i song.mp3 -f s16le -ac 1 -ar 22050 - | bregman-seg live --sr 22050
    """
    settings = options.given(
        n_states=n_states, typical_duration=typical_duration, max_latency=max_latency, fmin=fmin, fmax=fmax,
        random_state=seed,
    )  # fmt: skip
    if not segments and (not onsets or model or save_model):
        raise ValueError("--no-segments does not go with --no-onsets, --model or --save-model.")
    if not learn and model is None:
        raise ValueError("--no-learn needs a --model.")
    with ExitStack() as resources:
        source = standard_input() if audio == "-" else resources.enter_context(open(audio, "rb"))
        _widen(source)
        resources.enter_context(_ending_on_signal(source))
        from bregman_seg.cli.outputs import Claims, save  # slow, so it waits until the pipe and signals are ready

        Claims([model, None if audio == "-" else audio], force).claim_if_given(save_model)
        segmenter = options.make_segmenter(model, settings, online=True) if segments else None
        reader = resources.enter_context(_open(source, channel, sr, channels, encoding))
        streams = [] if segmenter is None else [segmenter.set_params(sr=reader.sr, channel=None).stream(learn=learn)]
        if onsets:
            detector = bregman_seg.ICASurpriseOnset.fast(reader.sr, online=True)
            streams.append(detector.set_params(**options.given(sensitivity=sensitivity)).stream())
        try:
            for block in reader:
                if not _print(stream.push(block) for stream in streams):
                    break
        finally:  # what came before a fault still counts
            _print(stream.flush() for stream in streams)
            save(segmenter, save_model, quiet)


def _open(source: BinaryIO, channel: int | None, sr: int | None, n_channels: int, encoding: str) -> Any:
    from bregman_seg.io import AudioReader, RawFormat

    try:
        return AudioReader(source, channel=channel, raw=None if sr is None else RawFormat(sr, n_channels, encoding))
    except ValueError as fault:
        if sr is None and "not audio" in str(fault):
            raise ValueError(f"{fault} For raw PCM, give --sr.") from None
        raise


def _print(batches: Iterable[list[Any]]) -> bool:
    """Print events in the order in which they were decided, and return whether anything still reads them."""
    events = sorted((event for batch in batches for event in batch), key=lambda event: event.emitted_at)
    lines = (json.dumps(_record(event), default=lambda number: number.item()) + "\n" for event in events)
    return not events or emit("".join(lines).encode())


def _record(event: Any) -> dict[str, Any]:
    """Return an event's fields, with null for a strength that JSON has no number for."""
    is_known = event.strength is not None and math.isfinite(event.strength)
    return event._asdict() | {"strength": event.strength if is_known else None}


def _widen(source: BinaryIO) -> None:
    """Let the pipe hold what a recorder writes while the library loads, where the system allows that."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(source, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)


@contextmanager
def _ending_on_signal(source: BinaryIO) -> Iterator[None]:
    """Turn the first Ctrl-C, or a request to terminate, into the end of the input.

    An exception could interrupt a stream halfway through a block. This way the streams finish as they usually do.
    """
    stopped = False

    def stop(number: int) -> None:
        nonlocal stopped
        stopped = True
        silence(source.fileno())

    try:
        with on_first_signal([signal.SIGINT, signal.SIGTERM], stop, ignore_later=False):
            yield
    except ValueError:
        if not stopped:  # after a signal, audio that ends early is expected
            raise
