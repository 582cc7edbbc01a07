"""Small recordings whose segments are known."""

import numpy as np

from bregman_seg import Segmentation

SR = 8000


def tones(pitches, seconds=0.5, noise=0.003, sr=SR):
    """Return samples of these pitches in Hz, of which 0 is a rest, and their segmentation."""
    times = np.arange(round(seconds * sr)) / sr
    samples = np.concatenate([0.3 * np.sin(2 * np.pi * pitch * times) for pitch in pitches])
    samples += noise * np.random.default_rng(0).standard_normal(len(samples))
    return samples.astype(np.float32), Segmentation.from_frames(pitches, hop_seconds=seconds)


def heartbeat(n_beats=16, noise=0.05, sr=2000):
    """Return two thumps a beat, between pauses that differ only in length, and their segmentation."""
    rng = np.random.default_rng(0)
    lengths = (np.tile([0.12, 0.12, 0.12, 0.26], n_beats) * rng.uniform(0.92, 1.08, 4 * n_beats) * sr).astype(int)
    thumps = [
        np.hanning(n) ** 0.5 * np.sin(2 * np.pi * pitch * np.arange(n) / sr)
        for n, pitch in zip(lengths, [80, 0, 200, 0] * n_beats, strict=True)
    ]
    edges = np.r_[0, np.cumsum(lengths)] / sr
    truth = Segmentation(np.c_[edges[:-1], edges[1:]], ["S1", "systole", "S2", "diastole"] * n_beats)
    return np.concatenate(thumps) + noise * rng.standard_normal(lengths.sum()), truth


def first_marks(truth, names, count):
    """Return the first `count` segments of each of `names`."""
    rows = np.sort(np.concatenate([np.flatnonzero(truth.labels == name)[:count] for name in names]))
    return Segmentation(truth.intervals[rows], truth.labels[rows])


def share_right(truth, found, names):
    """Return the share of the time of `names` that `found` calls by the same name."""
    times = np.arange(0, truth.intervals[-1, 1] - 0.01, 0.002)
    expected = truth.labels_at(times)
    return np.mean((found.labels_at(times) == expected)[np.isin(expected, names)])


def assert_same(found, expected, tolerance=0.04):
    """Check that two segmentations have the same boundaries, and labels that match one to one."""
    np.testing.assert_allclose(found.intervals, expected.intervals, atol=tolerance)
    pairs = set(zip(found.labels.tolist(), expected.labels.tolist(), strict=True))
    assert len(pairs) == len(set(found.labels)) == len(set(expected.labels))
