"""Test sounds, defined in continuous time so that they are the same at any sample rate."""

import numpy as np

SR = 16000
STARTS = 0.25 + 0.4137 * np.arange(8)
PITCHES = [220, 330, 262, 440, 392, 294, 523, 349]


def tone(frequency, sr=SR, n_harmonics=5):
    """A harmonic tone whose frequency, in Hz, is given for each sample."""
    phase = 2 * np.pi * np.cumsum(frequency) / sr
    return sum(np.sin(k * phase) / k for k in range(1, n_harmonics + 1))


def notes(sr=SR, *, attack=0.003, decay=0.1, release=0.02, n_harmonics=5):
    """Notes of 0.3 s at `STARTS`, all below 3.5 kHz."""
    audio, time = np.zeros(round(3.7 * sr)), np.arange(round(0.3 * sr)) / sr
    envelope = np.minimum(time / attack, 1) * np.exp(-time / decay) * np.minimum((0.3 - time) / release, 1)
    for start, pitch in zip(STARTS, PITCHES, strict=True):
        audio[round(start * sr) :][: len(time)] += envelope * tone(np.full(len(time), pitch), sr, n_harmonics)
    return 0.3 * audio


def noise(seconds, slope=0.0, sr=SR, seed=0):
    """Gaussian noise whose amplitude falls as frequency to the power `slope`."""
    n = round(seconds * sr)
    spectrum = np.fft.rfft(np.random.default_rng(seed).standard_normal(n))
    return np.fft.irfft(spectrum / (1 + np.fft.rfftfreq(n, 1 / sr)) ** slope, n)


def cut(audio, points):
    """`audio` in chunks that end at these fractions of its length."""
    return np.split(audio, sorted(int(point * len(audio)) for point in points))
