"""``bregman-seg segment``."""

import math
from functools import partial
from statistics import median
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from bregman_seg.cli import options
from bregman_seg.cli.console import Progress, announce, count, say

if TYPE_CHECKING:
    from bregman_seg.cli.known import Marks

_BRIEF_SECONDS = 0.25  # the default typical duration is too coarse for marks that are shorter than this


def segment(
    audio: options.Audio,
    n_states: options.NStates = None,
    typical_duration: options.TypicalDuration = None,
    output: options.Output = None,
    format: options.OutputFormat = None,
    plot: options.Plot = None,
    report: options.Report = None,
    clips: Annotated[str | None, Option(metavar="FOLDER", help="Write each segment's audio as a WAV file.")] = None,
    drop_background: Annotated[
        bool, Option("--drop-background", help="Leave the background out of the labels and clips.")
    ] = False,
    known: Annotated[
        list[str] | None,
        Option(
            "--known",
            "--known-states",
            metavar="PATH",
            help="A label file that marks a few examples, or a folder of them. It is named like its recording, or "
            "names one in each row. Repeatable.",
        ),
    ] = None,
    label_column: options.LabelColumn = None,
    file_column: options.FileColumn = None,
    tier: options.Tier = None,
    encoding: options.Encoding = "utf-8",
    separate: Annotated[
        bool, Option("--separate", help="Learn a model for each recording, instead of one that they all share.")
    ] = False,
    online: Annotated[bool, Option("--online", help="Learn and label in one causal pass, as live does.")] = False,
    max_latency: options.MaxLatency = None,
    model: options.Model = None,
    save_model: options.SaveModel = None,
    channel: options.Channel = None,
    fmin: options.Fmin = None,
    fmax: options.Fmax = None,
    n_substates: Annotated[
        int | None, Option(min=1, metavar="N", help="States in a row for each label, such as attack, body and decay.")
    ] = None,
    background: Annotated[
        bool | None,
        Option("--background/--no-background", help="Whether a background separates the sounds.  [default: auto]"),
    ] = None,
    seed: options.Seed = None,
    jobs: Annotated[int | None, Option("--jobs", "-j", metavar="N", help="Cores to use; -1 for all.")] = None,
    force: options.Force = False,
    quiet: options.Quiet = False,
) -> None:
    """Cut recordings into labelled segments.

    Several recordings share one model, so that a label means the same in all of them.
    """
    from bregman_seg.audio.live import replay
    from bregman_seg.audio.recordings import AudioInput
    from bregman_seg.cli.inputs import InputFile, open_batch
    from bregman_seg.cli.known import read_known
    from bregman_seg.cli.outputs import Claims, Clips, Pictures, Results, save
    from bregman_seg.io.labels.marks import Choice
    from bregman_seg.io.labels.reading import LabelFile
    from bregman_seg.io.labels.records import SEGMENT_COLUMNS, Subject, segment_records

    settings = options.given(
        n_states=n_states, typical_duration=typical_duration, max_latency=max_latency, fmin=fmin, fmax=fmax,
        n_substates=n_substates, background=background, random_state=seed,
    )  # fmt: skip
    if model is not None and (known or separate or (save_model and not online)):
        raise ValueError("--model does not go with --known or --separate, and learns more to save only with --online.")
    if separate and save_model:
        raise ValueError("--save-model holds one model, and --separate learns several; drop one of them.")
    with open_batch(audio, [clips]) as batch:
        choice = Choice(label_column, tier, file_column)
        marks, mark_files = read_known(known or [], batch, lambda path: LabelFile(path, choice, encoding))
        if marks and typical_duration is None:
            settings |= _duration_of(marks, quiet)
        claims = Claims([*(one.path for one in batch), *mark_files, model], force)
        tier_name = None if tier is None or tier.isdecimal() else tier
        subject = Subject(SEGMENT_COLUMNS, band=(fmin or 0, fmax or math.inf), channel=channel or 0, tier=tier_name)
        results = Results(batch, claims, output, format, subject)
        pictures = Pictures(batch, claims, plot, report, quiet)
        clip_files = Clips(batch, claims, clips, channel, quiet)
        claims.claim_if_given(save_model)
        segmenter = options.make_segmenter(model, settings, online=online)
        segmenter.set_params(channel=channel, n_jobs=jobs)

        def label(one: InputFile, progress: Progress) -> Any:
            if separate:
                return segmenter.fit_predict(one.path, known_states=marks.get(one), progress=progress)
            if online:
                return replay(segmenter, [AudioInput(one.path, None, channel)], progress)[0]
            return segmenter.predict(one.path, progress=progress)

        if model is None and not separate:
            outcomes = batch.together(partial(_label_together, segmenter, marks), quiet=quiet) or []
        else:
            outcomes = batch.one_by_one(label, quiet=quiet)
        for recording, found in outcomes:
            with batch.attempt(recording):
                kept = _without_background(found, segmenter, recording.title) if drop_background else found
                where = results.add(recording, segment_records(kept), found.intervals.max(initial=0))
                announce(f"{recording.title}: {summary(kept)}{where}", quiet)
                clip_files.write(recording, kept)
                pictures.draw(recording, channel=channel, segmentation=found)
        results.finish()
        if results.has_any:
            save(segmenter, save_model, quiet)


def summary(segmentation: Any) -> str:
    """Return how many segments and labels there are."""
    return f"{count(len(segmentation), 'segment')}, {count(len(set(segmentation.labels.tolist())), 'label')}"


def _duration_of(marks: "Marks", quiet: bool) -> dict[str, float]:
    """Return the typical duration as a setting, if the marked sounds are brief."""
    seconds = float(f"{median(length for each in marks.values() for length in each.durations):.2g}")
    if seconds >= _BRIEF_SECONDS:
        return {}
    announce(f"Using -d {seconds:g}, the typical length of a mark.", quiet)
    return {"typical_duration": seconds}


def _label_together(segmenter: Any, marks: "Marks", recordings: list[Any], progress: Progress) -> list[tuple[Any, Any]]:
    """Learn one model from all the recordings, and return each with its segments."""
    if lost := [one for one in marks if one not in recordings]:
        raise ValueError(f"The examples marked in {lost[0].title} cannot be learned from; mend it, or leave it out.")
    known_states = [marks.get(one) for one in recordings] if marks else None
    found = segmenter.fit_predict([one.path for one in recordings], known_states=known_states, progress=progress)
    return list(zip(recordings, found, strict=True))


def _without_background(segmentation: Any, segmenter: Any, title: str) -> Any:
    if segmenter.background_label_ is None:
        say(f"warning: {title}: no label is a background, so none is left out; --background asks for one.")
        return segmentation
    return segmentation.drop(segmenter.background_label_)
