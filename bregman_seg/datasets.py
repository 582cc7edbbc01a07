"""Synthesised audio whose segments and onsets are known exactly, for examples and tests."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from bregman_seg.parameters import check_integer, check_number
from bregman_seg.segmentation import Segmentation

__all__ = [
    "Recording",
    "harmonic_templates",
    "make_bird_song",
    "make_drum_loop",
    "make_ostinato",
    "make_scene",
    "make_violin",
]

SILENCE = "silence"
MIN_SR, MAX_SR = 4_000, 384_000
MAX_SAMPLES = 1_000_000_000
MAX_REPEATS = 100_000
RELEASE_SECONDS = 0.015  # a sound cut off any faster ends in a click, which would be an onset of its own

_NOTE_NAMES = ("C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "A#", "B")

# A voice turns the times of its samples (seconds from its start), the sample rate and a generator into a sound.
_Voice = Callable[[np.ndarray, int, np.random.RandomState], np.ndarray]


class Recording(NamedTuple):
    """Synthesised audio and the truth about it.

    Attributes
    ----------
    samples : float32 array of shape (n_samples,)
        One channel, within -1 to 1.
    sr : int
        Sample rate, in Hz.
    segmentation : Segmentation
        Named segments that tile the recording; pauses are labelled ``"silence"``.
    onsets : array of shape (n_onsets,)
        When each sound starts, in seconds.

    Examples
    --------
    >>> samples, sr, segmentation, onsets = make_ostinato()
    >>> sr, len(onsets)
    (22050, 14)
    """

    samples: np.ndarray
    sr: int
    segmentation: Segmentation
    onsets: np.ndarray


class _Stretch(NamedTuple):
    label: str
    seconds: float
    voice: _Voice | None = None


def make_ostinato(*, sr: int = 22050, n_repeats: int = 2, noise: float = 3e-4, random_state: Any = 0) -> Recording:
    """Synthesise a piano-like bar of seven different notes and a rest, played several times.

    It returns a `Recording`. A bar lasts about 4.4 s and has 8 labels: ``"silence"``, and note names such as ``"A4"``.

    Parameters
    ----------
    sr : int, default=22050
        Sample rate, in Hz.
    n_repeats : int, default=2
        How many times the pattern is played, each with a slightly different timing and loudness.
    noise : float, default=3e-4
        Standard deviation of the white noise under the sounds, which peak near 0.5.
    random_state : int, RandomState or None, default=0
        Seeds timing, loudness and noise. The sounds and their labels are the same for every seed.

    Examples
    --------
    >>> make_ostinato().segmentation.labels[:4].tolist()
    ['silence', 'F3', 'C4', 'A4']
    """
    notes = [(53, 0.6), (60, 0.45), (69, 0.45), (64, 0.6), (74, 0.45), (67, 0.45), (58, 0.8)]
    bar = [_note(_piano, pitch, seconds) for pitch, seconds in notes]
    return _perform([*bar, _Stretch(SILENCE, 0.6)], 0.03, sr, n_repeats, noise, random_state)


def make_violin(*, sr: int = 22050, n_repeats: int = 2, noise: float = 3e-4, random_state: Any = 0) -> Recording:
    """Synthesise a fast bowed line with vibrato, soft attacks and uneven timing, played several times.

    A phrase has 24 notes of about 0.16 s on 9 pitches, labelled by name, and then a short ``"silence"``.
    The parameters, and the `Recording` that is returned, are as for `make_ostinato`.

    Examples
    --------
    >>> make_violin().segmentation.labels[:5].tolist()
    ['silence', 'A4', 'C5', 'E5', 'A5']
    """
    pitches = [69, 72, 76, 81, 76, 72, 71, 74, 77, 74, 71, 68, 64, 68, 71, 74, 72, 76, 81, 77, 76, 74, 71, 69]
    phrase = [_note(_violin, pitch, 0.16) for pitch in pitches]
    return _perform([*phrase, _Stretch(SILENCE, 0.32)], 0.12, sr, n_repeats, noise, random_state)


def make_scene(*, sr: int = 22050, n_repeats: int = 3, noise: float = 2e-3, random_state: Any = 0) -> Recording:
    """Synthesise an office: a telephone, keys, a door and a cough, with pauses between them.

    A round lasts about 7 s and has each of ``"phone"``, ``"keys"``, ``"door"`` and ``"cough"`` once.
    The parameters, and the `Recording` that is returned, are as for `make_ostinato`.

    Examples
    --------
    >>> sorted(set(make_scene().segmentation.labels.tolist()))
    ['cough', 'door', 'keys', 'phone', 'silence']
    """
    events = [
        _Stretch("phone", 1.2, _phone),
        _Stretch("keys", 0.8, partial(_burst, centre=6000, octaves=0.35, decay=0.6)),
        _Stretch("door", 0.6, partial(_burst, centre=130, octaves=0.8, decay=0.25)),
        _Stretch("cough", 0.5, partial(_burst, centre=900, octaves=0.6, decay=0.25)),
    ]
    return _perform(_with_pauses(events, 1.0), 0.2, sr, n_repeats, noise, random_state)


def make_drum_loop(*, sr: int = 22050, n_repeats: int = 4, noise: float = 3e-4, random_state: Any = 0) -> Recording:
    """Synthesise a bar of eight drum strokes at 120 beats a minute, played several times.

    Each ``"kick"``, ``"snare"`` or ``"hat"`` segment runs to the next stroke, 0.25 s later.
    The parameters, and the `Recording` that is returned, are as for `make_ostinato`.

    Examples
    --------
    >>> make_drum_loop().onsets[:3].round(2).tolist()
    [0.3, 0.55, 0.8]
    """
    kick = _Stretch("kick", 0.25, _kick)
    snare = _Stretch("snare", 0.25, partial(_burst, centre=1200, octaves=1.0, decay=0.07))
    hat = _Stretch("hat", 0.25, partial(_burst, centre=8000, octaves=0.3, decay=0.05))
    return _perform([kick, hat, snare, hat, kick, kick, snare, hat], 0.0, sr, n_repeats, noise, random_state)


def make_bird_song(*, sr: int = 32000, n_repeats: int = 6, noise: float = 2e-3, random_state: Any = 0) -> Recording:
    """Synthesise a finch-like motif of whistled and buzzed syllables, sung several times.

    A motif lasts about 1.2 s. Its syllables ``"a"`` to ``"e"`` last 60 to 140 ms, with ``"silence"`` between them.
    The parameters, and the `Recording` that is returned, are as for `make_ostinato`.

    Examples
    --------
    >>> "".join(label for label in make_bird_song(n_repeats=2).segmentation.labels if label != "silence")
    'aabcdeaabcde'
    """
    a = _Stretch("a", 0.06, partial(_whistle, start=1700, end=1300, n_harmonics=3))
    b = _Stretch("b", 0.12, partial(_whistle, start=2600, end=3600, n_harmonics=1))
    c = _Stretch("c", 0.14, partial(_whistle, start=620, end=620, n_harmonics=12))
    d = _Stretch("d", 0.08, partial(_whistle, start=6800, end=5200, n_harmonics=1))
    e = _Stretch("e", 0.11, partial(_burst, centre=4200, octaves=0.25, decay=0.5))
    motif = [*_with_pauses([a, a, b, c, d], 0.06), *_with_pauses([e], 0.35)]
    return _perform(motif, 0.06, sr, n_repeats, noise, random_state)


def harmonic_templates(notes: Sequence[str], frequencies: ArrayLike, *, n_harmonics: int = 8) -> np.ndarray:
    """Guess the magnitude spectrum of each note from its pitch alone, as a score follower must before it listens.

    Parameters
    ----------
    notes : sequence of str
        Note names such as ``"A4"``, ``"F#3"`` or ``"Bb5"``. ``"silence"`` gives a flat spectrum.
    frequencies : array of shape (n_bins,)
        The rising centre frequencies of the spectrum's bins or bands, in Hz.
    n_harmonics : int, default=8
        Peaks in each template; the h-th has height 1 / h.

    Returns
    -------
    array of shape (n_notes, n_bins)
        Positive rows that sum to 1, fit to be the ``means`` of a ``"kl"`` model.

    Examples
    --------
    >>> frequencies = np.arange(0, 4000, 20)
    >>> int(frequencies[harmonic_templates(["A4"], frequencies)[0].argmax()])
    440
    """
    import librosa

    harmonics = np.arange(1, check_integer(n_harmonics, "n_harmonics", 1, 1000) + 1)[:, None]
    bins = np.asarray(frequencies, dtype=float)
    if bins.ndim != 1 or len(bins) < 2 or not np.isfinite(bins).all() or (np.diff(bins) <= 0).any():
        raise ValueError(f"frequencies must be two or more finite, rising values in Hz, got {bins!r}.")
    if isinstance(notes, str):
        raise TypeError(f"notes must be a list of note names, got the string {notes!r}; write [{notes!r}].")
    # The floor stands for all that a guess leaves out; without it one stray partial would rule a note out.
    templates = np.full((len(notes), len(bins)), 0.01)
    for template, note in zip(templates, notes, strict=True):
        if note == SILENCE:
            continue
        try:
            peaks = harmonics * librosa.note_to_hz(str(note))
        except librosa.ParameterError as error:
            raise ValueError(f"notes must be names such as 'A4' or {SILENCE!r}, got {note!r}.") from error
        widths = np.maximum(0.015 * peaks, np.gradient(bins))  # a quarter of a semitone, or one bin
        template += (np.exp(-0.5 * ((bins - peaks) / widths) ** 2) / harmonics).sum(axis=0)
    return templates / templates.sum(axis=1, keepdims=True)


def _perform(
    pattern: list[_Stretch], unevenness: float, sr: int, n_repeats: int, noise: float, random_state: Any
) -> Recording:
    """Play `pattern` after a short silence, stretching each sound by up to the fraction `unevenness`."""
    sr = check_integer(sr, "sr", MIN_SR, MAX_SR)
    noise = check_number(noise, "noise", 0, 1)
    sounds = [_Stretch(SILENCE, 0.3), *pattern * check_integer(n_repeats, "n_repeats", 1, MAX_REPEATS)]
    rng = check_random_state(random_state)
    # Timing is drawn first, so that a seed gives the same performance at every sample rate.
    seconds = np.array([sound.seconds for sound in sounds]) * (1 + unevenness * rng.uniform(-1, 1, len(sounds)))
    gains = rng.uniform(0.35, 0.55, len(sounds))
    edges = np.rint(np.cumsum([0, *seconds]) * sr).astype(np.int64)
    if edges[-1] > MAX_SAMPLES:
        raise ValueError(f"n_repeats={n_repeats} at sr={sr} is past the limit of {MAX_SAMPLES:,} samples.")
    samples = np.empty(edges[-1], np.float32)
    for sound, gain, start, end in zip(sounds, gains, edges[:-1], edges[1:], strict=True):
        piece = noise * rng.standard_normal(end - start)
        if sound.voice is not None:
            t = np.arange(end - start) / sr
            wave = sound.voice(t, sr, rng) * _rise(t[::-1], RELEASE_SECONDS)
            piece += gain * wave / np.abs(wave).max()
        samples[start:end] = piece.clip(-1, 1)
    intervals = np.column_stack([edges[:-1], edges[1:]]) / sr
    onsets = intervals[[sound.voice is not None for sound in sounds], 0]
    return Recording(samples, sr, Segmentation(intervals, [sound.label for sound in sounds]), onsets)


def _note(instrument: Callable[..., np.ndarray], pitch: int, seconds: float) -> _Stretch:
    """The sound of the MIDI note `pitch`."""
    name = f"{_NOTE_NAMES[pitch % 12]}{pitch // 12 - 1}"
    return _Stretch(name, seconds, partial(instrument, hz=440 * 2 ** ((pitch - 69) / 12)))


def _with_pauses(sounds: list[_Stretch], seconds: float) -> list[_Stretch]:
    return [each for sound in sounds for each in (sound, _Stretch(SILENCE, seconds))]


def _rise(t: np.ndarray, seconds: float) -> np.ndarray:
    return np.sin(np.pi / 2 * np.minimum(t / seconds, 1)) ** 2


def _tone(hz: np.ndarray, sr: int) -> np.ndarray:
    """A sinusoid of this frequency at each sample, mute where it would alias."""
    return np.sin(2 * np.pi * np.cumsum(hz) / sr) * np.clip((0.49 * sr - hz) / (0.02 * sr), 0, 1)


def _audible(hz: float, sr: int) -> float:
    """Move a sound down if the sample rate cannot hold it, so that no labelled sound is missing."""
    return min(hz, 0.42 * sr)


def _piano(t: np.ndarray, sr: int, rng: np.random.RandomState, *, hz: float) -> np.ndarray:
    # A stiff string's partials are a little sharp, and the high ones die first.
    partials = (
        _tone(np.full_like(t, hz * h * np.sqrt(1 + 3e-4 * h * h)), sr) * np.exp(-t * (1.6 + 0.5 * h)) / h**1.1
        for h in range(1, 11)
    )
    hammer = 0.1 * _burst(t, sr, rng, centre=1000, octaves=1.2, decay=0.008)
    return sum(partials, hammer) * _rise(t, 0.003)


def _violin(t: np.ndarray, sr: int, rng: np.random.RandomState, *, hz: float) -> np.ndarray:
    pitch = hz * (1 + 0.004 * np.sin(2 * np.pi * (6 * t + rng.uniform())))
    # The body's resonance near 2.5 kHz lifts whichever partials fall on it.
    partials = (_tone(h * pitch, sr) * (1 + 1.5 * np.exp(-(((h * hz - 2500) / 800) ** 2))) / h for h in range(1, 13))
    bow = 0.02 * _burst(t, sr, rng, centre=2500, octaves=1.0, decay=1.0)
    return sum(partials, bow) * _rise(t, 0.02)


def _burst(
    t: np.ndarray, sr: int, rng: np.random.RandomState, *, centre: float, octaves: float, decay: float
) -> np.ndarray:
    """Noise in a band round `centre` Hz, that starts with unit variance and falls by e in `decay` seconds."""
    hz = np.maximum(np.fft.rfftfreq(len(t), 1 / sr), 1)
    shape = np.exp(-0.5 * (np.log2(hz / _audible(centre, sr)) / octaves) ** 2)
    band = np.fft.irfft(np.fft.rfft(rng.standard_normal(len(t))) * shape, len(t))
    return band / band.std() * np.exp(-t / decay) * _rise(t, 0.001)


def _kick(t: np.ndarray, sr: int, rng: np.random.RandomState) -> np.ndarray:
    beater = 0.15 * _burst(t, sr, rng, centre=1500, octaves=1.0, decay=0.004)
    return _tone(55 + 110 * np.exp(-t / 0.025), sr) * np.exp(-t / 0.09) + beater


def _phone(t: np.ndarray, sr: int, rng: np.random.RandomState) -> np.ndarray:
    return (np.sin(2 * np.pi * 1250 * t) + 0.7 * np.sin(2 * np.pi * 1650 * t)) * _rise(t, 0.005)


def _whistle(
    t: np.ndarray, sr: int, rng: np.random.RandomState, *, start: float, end: float, n_harmonics: int
) -> np.ndarray:
    """A harmonic sweep from `start` to `end` Hz."""
    pitch = np.geomspace(_audible(start, sr), _audible(end, sr), len(t)) * rng.uniform(0.99, 1.01)
    return sum(_tone(h * pitch, sr) / np.sqrt(h) for h in range(1, n_harmonics + 1)) * _rise(t, 0.005)
