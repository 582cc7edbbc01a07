"""From a typical duration to the frames in which audio is analysed, at any sample rate."""

from typing import Any

import numpy as np
from scipy.fft import next_fast_len
from sklearn.base import clone

from bregman_seg.features import STFT
from bregman_seg.features.bands import make_window
from bregman_seg.features.stft import MAX_WINDOW
from bregman_seg.parameters import check_number
from bregman_seg.pipeline.rows import join

FRAMES_PER_SEGMENT = 16
MAX_BANDS = 128
MIN_HOP = 4
CLEAR_OFFSET = 10  # deviations of the sound around it


def design_stft(sr: float, hop_seconds: float, fmin: float | None, fmax: float | None) -> STFT:
    """Return mel spectra whose window is two hops long, which is short enough to see the gaps in bird song."""
    hop = round(sr * hop_seconds)
    if not MIN_HOP <= hop <= MAX_WINDOW // 4:
        raise ValueError(
            f"At sr={sr:g}, typical_duration (and max_latency) ask for frames {hop:,} samples apart; the limits are "
            f"{MIN_HOP} and {MAX_WINDOW // 4:,}. They are in seconds. For a slow series, use BregmanHSMM itself."
        )
    low = 0.0 if fmin is None else check_number(fmin, "fmin", 0, sr / 2)
    high = sr / 2 if fmax is None else min(check_number(fmax, "fmax", low, above=True), sr / 2)
    n_fft = next_fast_len(2 * hop, real=True)
    n_mels = int(np.clip((high - low) * n_fft / sr / 2, 2, MAX_BANDS))
    return STFT(n_fft, hop, win_length=2 * hop, center=False, sr=sr, fmin=low, fmax=high, n_mels=n_mels)


def _at_rate(stft: Any, sr: float) -> STFT:
    """Return the same analysis for another sample rate: the same seconds, bands and scale, and no resampler's delay."""
    if sr == stft.sr:
        return stft
    if sr < stft.sr and sr / 2 <= stft.fmin:
        raise ValueError(f"Audio at sr={sr:g} holds nothing above fmin={stft.fmin:g} Hz, where this model listens.")
    n_fft, hop, length = (max(round(n * sr / stft.sr), 2) for n in (stft.n_fft, stft.hop_length, stft.win_length))
    window = make_window(stft.window, length, length) * stft.win_length / length
    return clone(stft).set_params(n_fft=n_fft, hop_length=hop, win_length=length, window=window, sr=sr)


class RecordingSpectra:
    """One recording's samples in, float32 spectra out; with the times of its frames, in seconds.

    Frames lie wholly inside the recording, since a sound cut off by padding would look like a click.
    """

    def __init__(self, stft: STFT, sr: float) -> None:
        self.stft = stft = _at_rate(stft, sr)
        self.stream = stft.stream(learn=False)
        self.sr, self.n_fft, self.hop = sr, stft.n_fft, self.stream.hop
        self.n_samples = 0
        self.n_channels = 1
        self.opening: list[np.ndarray] = []  # the samples so far, until they fill a frame
        self.offset: np.ndarray | None = None

    @property
    def seconds(self) -> float:
        """The audio pushed so far."""
        return self.n_samples / self.sr

    def push(self, samples: np.ndarray) -> np.ndarray:
        """Return the spectra that checked `samples` complete."""
        spectra = self.stream.push(self._centred(samples))
        if self.n_samples < self.n_fft and len(samples):
            self.opening.append(samples[: self.n_fft - self.n_samples].copy())
            if self.n_samples + len(samples) >= self.n_fft and self._find_offset():
                self.stream = self.stft.stream(learn=False)
                spectra = self.stream.push(self._centred(np.concatenate([*self.opening[:-1], samples])))
        if len(samples):
            self.n_samples, self.n_channels = self.n_samples + len(samples), samples.shape[1]
        return spectra

    def _find_offset(self) -> bool:
        """Look for a constant that dwarfs the sound in the first frame: its spectrum would bury the recording's."""
        frame = np.concatenate(self.opening, dtype=np.float64)
        means = frame.mean(axis=0)
        clear = np.abs(means) > CLEAR_OFFSET * frame.std(axis=0)
        self.offset = means * clear if clear.any() else None
        return self.offset is not None

    def _centred(self, samples: np.ndarray) -> np.ndarray:
        if self.offset is not None and samples.shape[1] == len(self.offset):
            samples = samples - self.offset
        return samples.astype(np.float32, copy=False)

    def flush(self) -> np.ndarray:
        """Return one padded frame if the recording is shorter than that, and otherwise nothing."""
        missing = max(self.n_fft - self.n_samples, 0) if self.n_samples else 0
        return join([self.stream.push(np.zeros((missing, self.n_channels), np.float32)), self.stream.flush()])

    def centres(self, frames: Any) -> Any:
        """Return the middle of each of `frames`."""
        return (frames * self.hop + self.n_fft / 2) / self.sr

    def starts(self, frames: Any) -> Any:
        """Return where a segment starts whose first frame is each of `frames`."""
        return np.where(frames, self.centres(frames - 0.5), 0.0)

    def heard_at(self, frame: int) -> float:
        """Return how much audio it takes to complete `frame`."""
        return (frame * self.hop + self.n_fft) / self.sr
