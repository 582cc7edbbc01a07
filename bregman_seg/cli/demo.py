"""``bregman-seg demo``."""

import itertools
import os
from typing import Annotated

from typer import Option

import bregman_seg
from bregman_seg.cli import options
from bregman_seg.cli.console import count, emit, format_table, say
from bregman_seg.cli.segment import summary

_TITLE = "A synthesised ostinato"


def demo(
    plot: Annotated[
        str | None, Option("--plot", "-o", metavar="FILE", help="Where to draw.  [default: bregman-seg-demo.png]")
    ] = None,
    report: Annotated[str | None, Option(metavar="FILE", help="Write a web page that plays what you click.")] = None,
    audio: Annotated[str | None, Option(metavar="FILE", help="Save the audio, to try the other commands on.")] = None,
    force: options.Force = False,
) -> None:
    """Segment a synthesised piano ostinato, and draw the result."""
    from bregman_seg import io, metrics
    from bregman_seg.cli.outputs import AUDIO_EXTENSIONS, PAGE_EXTENSIONS, PICTURE_EXTENSIONS, Claims
    from bregman_seg.io.audio.encode import audio_format
    from bregman_seg.io.labels.records import SEGMENT_COLUMNS, segment_records

    claims = Claims([], force)
    picture = claims.claim(plot or _unused_name(force), PICTURE_EXTENSIONS)
    page = report and claims.claim(report, PAGE_EXTENSIONS)
    sound = audio and claims.claim(audio, AUDIO_EXTENSIONS)

    samples, sr, truth, true_onsets = bregman_seg.datasets.make_ostinato()
    found = bregman_seg.segment(samples, sr, n_states=len(set(truth.labels)))
    onsets = bregman_seg.detect_onsets(samples, sr)
    emit(format_table(segment_records(found), SEGMENT_COLUMNS))
    say(f"{summary(found)}: {metrics.matched_accuracy(truth, found):.0%} of the time has the note that was played.")
    say(f"{count(len(onsets), 'onset')}: F-measure {metrics.onset_f_measure(true_onsets, onsets):.2f}.")

    content = {"sr": sr, "segmentation": found, "onsets": onsets, "title": _TITLE}
    figure = bregman_seg.plot.result_figure(samples, reference=truth, **content)
    bregman_seg.plot.save_figure(figure, picture, overwrite=force)
    say(f"Drew {picture}")
    if page:
        bregman_seg.plot.write_report(samples, page, overwrite=force, **content)
        say(f"Wrote {page}")
    if sound:
        with io.atomic_write(sound, overwrite=force) as file:
            io.encode_audio([samples[:, None]], sr, file, format=audio_format(sound))
        say(f"Wrote {sound}")


def _unused_name(force: bool) -> str:
    """Return the picture's default name, numbered if need be, so that the demo runs twice and replaces nothing."""
    names = (f"bregman-seg-demo{'' if number == 1 else f'-{number}'}.png" for number in itertools.count(1))
    return next(name for name in names if force or not os.path.lexists(name))
