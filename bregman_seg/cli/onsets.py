"""``bregman-seg onsets``."""

import itertools
import sys
from typing import Annotated, Any, Literal

from typer import Option

import bregman_seg
from bregman_seg.cli import options
from bregman_seg.cli.console import Progress, announce, count


def onsets(
    audio: options.Audio,
    sensitivity: options.Sensitivity = None,
    output: options.Output = None,
    format: options.OutputFormat = None,
    plot: options.Plot = None,
    report: options.Report = None,
    clicks: Annotated[
        str | None,
        Option(
            metavar="PATH", help="Write the audio with a click on each onset: a .wav, .flac or .mp3 file, or a folder."
        ),
    ] = None,
    clips: Annotated[
        str | None, Option(metavar="FOLDER", help="Write the audio from each onset to the next as a WAV file.")
    ] = None,
    online: Annotated[bool, Option("--online", help="Decide each onset from the past alone, as live does.")] = False,
    method: Annotated[
        Literal["fast", "ica", "paper"] | None,
        Option(
            metavar="NAME",
            help="fast, which learns nothing; ica, which learns a basis and an HMM from the audio; or paper, Abdallah "
            "and Plumbley's method to the letter.  [default: fast]",
        ),
    ] = None,
    model: options.Model = None,
    save_model: options.SaveModel = None,
    channel: options.Channel = None,
    seed: options.Seed = None,
    force: options.Force = False,
    quiet: options.Quiet = False,
) -> None:
    """Find where sounds begin.

    A method that learns does so from each recording alone, or with --save-model from all of them together.
    """
    from bregman_seg.cli.inputs import InputFile, open_batch
    from bregman_seg.cli.outputs import AUDIO_EXTENSIONS, Claims, Clips, Pictures, Results, save
    from bregman_seg.io import write_clicks
    from bregman_seg.io.labels.records import ONSET_COLUMNS, Subject, onset_records

    if model is not None and save_model is not None:
        raise ValueError("--model learns nothing, so it does not go with --save-model.")
    with open_batch(audio, [clips, clicks]) as batch:
        claims = Claims([*(one.path for one in batch), model], force)
        results = Results(batch, claims, output, format, Subject(ONSET_COLUMNS, channel=channel or 0))
        pictures = Pictures(batch, claims, plot, report, quiet)
        clip_files = Clips(batch, claims, clips, channel, quiet)
        click_files = claims.claim_each(clicks, batch, AUDIO_EXTENSIONS)
        claims.claim_if_given(save_model)
        detector = _detector(model, options.given(method=method, online=online or None, random_state=seed))
        detector.set_params(channel=channel, **options.given(sensitivity=sensitivity))

        def learn(recordings: list[InputFile], progress: Progress) -> Any:
            return detector.fit([one.path for one in recordings], progress=progress)

        def detect(one: InputFile, progress: Progress) -> Any:
            if method in ("ica", "paper") and save_model is None:
                detector.fit(one.path, progress=progress)
            return detector.detect(one.path, progress=progress)

        if save_model is not None and batch.together(learn, quiet=quiet):
            save(detector, save_model, quiet)
        for recording, found in batch.one_by_one(detect, quiet=quiet):
            with batch.attempt(recording):
                where = results.add(recording, onset_records(found.times, found.strengths))
                announce(f"{recording.title}: {count(len(found.times), 'onset')}{where}", quiet)
                clip_files.write(recording, _slices(found.times))
                if path := click_files.get(recording):
                    write_clicks(recording.path, found.times, path, channel=channel, overwrite=force)
                    announce(f"Wrote {path}", quiet)
                curve = {"surprise": found.surprise, "surprise_times": found.surprise_times}
                pictures.draw(recording, curve, channel=channel, onsets=found.times)
        results.finish()


def _detector(model: str | None, settings: dict[str, Any]) -> Any:
    kind = bregman_seg.ICASurpriseOnset
    if model is not None:
        if "method" in settings:
            raise ValueError("A saved model keeps the method that it was learned with: drop --method, or --model.")
        return options.load_fitted(model, kind, settings)
    make = {"fast": kind.fast, "ica": kind, "paper": kind.from_paper}[settings.pop("method", "fast")]
    return make(None).set_params(**{"random_state": 0} | settings)


def _slices(times: Any) -> Any:
    """Return the stretches from each onset to the next. The last runs on, and so its clip ends with the audio."""
    intervals = list(itertools.pairwise([*times, float(sys.maxsize)]))
    return bregman_seg.Segmentation(intervals, ["onset"] * len(times))
