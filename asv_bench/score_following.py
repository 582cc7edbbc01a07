"""Follow solo performances live from synthetic note templates, and measure what adapting them gains.

    python asv_bench/score_following.py FOLDER

FOLDER holds ``<piece>_<part>.flac`` files, each with a ``.lab`` of MIDI pitches and ``silence``, as the Bach10
stems do. No scores come with them, so each is written down from its labels: one tempo, and lengths in half beats.
Each part is followed alone, and then with the other parts of its piece mixed in, which its templates know nothing of.
"""

import argparse
from pathlib import Path
from typing import NamedTuple

import librosa
import numpy as np

from bregman_seg import STFT, NegativeBinomial, OnlineHSMM, SharedTemplates, SpectrumNormalizer, load_audio, read_labels
from bregman_seg.datasets import harmonic_templates

HOP_SECONDS = 0.02
SHORTEST_REST = 0.25  # seconds; a shorter gap belongs to the note before it
TOLERANCE = 0.1  # seconds
CONDITIONS = {"alone": 0.0, "others at -6 dB": 0.5, "others at 0 dB": 1.0}  # the gain of the other parts


class Performance(NamedTuple):
    frames: np.ndarray
    frequencies: np.ndarray
    notes: list[str]
    lengths: np.ndarray  # as the score has them, in frames
    starts: np.ndarray  # as played, in frames


def read_performance(path: Path, gain: float) -> Performance:
    samples, sr = load_audio(path)
    for other in sorted(path.parent.glob(f"{path.stem.split('_')[0]}_*.flac")) if gain else ():
        if other != path:
            samples = samples + gain * load_audio(other)[0]
    stft = STFT(2048, round(HOP_SECONDS * sr), sr=sr, fmax=5000)
    frames = SpectrumNormalizer().stream().push(stft.transform(samples))
    labels = read_labels(path.with_suffix(".lab"))
    kept = (labels.labels != "silence") | (labels.durations >= SHORTEST_REST)
    kept[0] = True
    notes = [name if name == "silence" else librosa.midi_to_note(int(name)) for name in labels.labels[kept]]
    starts = labels.intervals[kept, 0] / HOP_SECONDS
    played = np.diff(starts, append=len(frames))
    half_beat = np.median(played) / 2
    lengths = np.maximum(np.round(played / half_beat), 1) * half_beat
    return Performance(frames, stft.frequencies(), notes, lengths, starts)


def follow(performance: Performance, learn: bool) -> np.ndarray:
    """Return the note that each frame is given at the time."""
    follower = OnlineHSMM.from_parameters(
        means=harmonic_templates(performance.notes, performance.frequencies),
        durations=[NegativeBinomial(20, mean=length) for length in performance.lengths],
        divergence="kl",
        concentration=8,
        topology="left_to_right",
        adaptation=SharedTemplates(),
        fixed=["durations"],
    )
    return follower.stream(learn=learn).push(performance.frames)


def judge(performance: Performance, positions: np.ndarray) -> tuple[float, float]:
    """Return the share of frames on the right note, and that of notes reached in time."""
    played = np.searchsorted(performance.starts, np.arange(len(positions)), side="right") - 1
    reached = np.searchsorted(np.maximum.accumulate(positions), np.arange(len(performance.starts)))
    errors = np.abs(reached - performance.starts)[1:] * HOP_SECONDS
    return float(np.mean(positions == played)), float(np.mean(errors <= TOLERANCE))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    paths = sorted(parser.parse_args().folder.glob("*.flac"))
    if not paths:
        parser.error("the folder has no .flac files")
    print(f"{f'{len(paths)} files':26}  frames on the right note  worst file  notes within {TOLERANCE} s")
    for condition, gain in CONDITIONS.items():
        performances = [read_performance(path, gain) for path in paths]
        for name, learn in (("frozen", False), ("adapting", True)):
            frames, notes = np.transpose([judge(each, follow(each, learn)) for each in performances])
            print(f"{condition:16}  {name:8}  {frames.mean():24.3f}  {frames.min():10.3f}  {notes.mean():18.3f}")


if __name__ == "__main__":
    main()
