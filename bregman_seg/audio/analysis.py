"""The spectra that a `Segmenter` analyses: their design, and how they are taken at any sample rate."""

from typing import Any

import numpy as np
from scipy.fft import next_fast_len
from sklearn.base import clone

from bregman_seg.features import STFT
from bregman_seg.features.bands import make_window
from bregman_seg.features.stft import MAX_WINDOW, SpectrumStream
from bregman_seg.parameters import check_number

FRAMES_PER_SEGMENT = 16
MAX_BANDS = 128
MIN_HOP = 4
CLEAR_OFFSET = 10  # a mean of more than this many standard deviations is a DC offset


def design_stft(sr: float, hop_seconds: float, fmin: float | None, fmax: float | None) -> STFT:
    """Return an STFT with mel bands and a window of two hops, which is short enough to see the gaps in bird song."""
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
    """Return an STFT with the same durations, bands and scale at rate `sr`, so that audio needs no resampling."""
    if sr == stft.sr:
        return stft
    if sr < stft.sr and sr / 2 <= stft.fmin:
        raise ValueError(f"Audio at sr={sr:g} holds nothing above fmin={stft.fmin:g} Hz, where this model listens.")
    n_fft, hop, length = (max(round(n * sr / stft.sr), 2) for n in (stft.n_fft, stft.hop_length, stft.win_length))
    window = make_window(stft.window, length, length) * stft.win_length / length
    return clone(stft).set_params(n_fft=n_fft, hop_length=hop, win_length=length, window=window, sr=sr)


class RecordingSpectra(SpectrumStream):
    """Turn one recording's samples into float32 spectra, and give the times of its frames in seconds.

    Frames lie wholly inside the recording, since a sound cut off by padding would look like a click. A DC offset that
    dominates the first frame is subtracted from all frames, since its spectrum would hide that of the sound.
    """

    dtype = np.float32

    def __init__(self, stft: STFT, sr: float) -> None:
        super().__init__(_at_rate(stft, sr))
        self.sr = sr

    @property
    def seconds(self) -> float:
        """The duration of the audio pushed so far."""
        return self.framer.n_samples / self.sr

    def _prepare(self, signal: np.ndarray, first: int) -> np.ndarray:
        if first == 0:
            frame = signal[:, : self.n_fft].astype(np.float64)
            means = frame.mean(axis=1, keepdims=True)
            self.offset = np.where(np.abs(means) > CLEAR_OFFSET * frame.std(axis=1, keepdims=True), means, 0)
        return signal - self.offset if self.offset.any() else signal

    def _flush(self) -> np.ndarray:
        """Return one padded frame if the recording is shorter than a frame, and otherwise nothing."""
        framer = self.framer
        spectra = self._pad(max(self.n_fft - framer.n_samples, 0))
        self.framer = framer  # the padding does not count as audio
        return spectra

    def centres(self, frames: Any) -> Any:
        """Return the time of the middle of each of `frames`."""
        return (frames * self.hop + self.n_fft / 2) / self.sr

    def starts(self, frames: Any) -> Any:
        """Return the start times of segments whose first frames are `frames`."""
        return np.where(frames, self.centres(frames - 0.5), 0.0)

    def heard_at(self, frame: int) -> float:
        """Return the seconds of audio that it takes to complete `frame`."""
        return (frame * self.hop + self.n_fft) / self.sr
