"""Magnitude spectra of overlapping frames of audio."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array, eye_array
from sklearn.utils import Tags

from bregman_seg.features.bands import chroma_filters, make_window, mel_edges, triangles
from bregman_seg.features.framing import Framer
from bregman_seg.kernels.fourier import SpectrumKernel
from bregman_seg.parameters import check_flag, check_integer, check_number
from bregman_seg.pipeline import SequenceTransformer
from bregman_seg.samples import check_samples, is_recording_list
from bregman_seg.stream import Stream

MAX_WINDOW = 1 << 22
MAX_BANDS = 4096
MAX_ENTRIES = 1 << 32
BLOCK_SAMPLES = 1 << 16  # long chunks are analysed in blocks of about this many samples, which stay in the cache
QUIETEST_DB = -100.0


class SpectrumStream(Stream):
    """Check the parameters of an `STFT`, and turn samples into its spectra, of shape (n_frames, n_bands)."""

    dtype: type | None = None  # of the spectra; by default that of the first samples

    def __init__(self, stft: "STFT") -> None:
        self.n_fft = n_fft = check_integer(stft.n_fft, "n_fft", 2, MAX_WINDOW)
        length = n_fft if stft.win_length is None else check_integer(stft.win_length, "win_length", 1, n_fft)
        self.hop = max(length // 4, 1) if stft.hop_length is None else check_integer(stft.hop_length, "hop_length", 1)
        self.bands, self.frequencies = _choose_bands(stft, n_fft)
        self.n_bands = self.bands.shape[0]
        self.window = make_window(stft.window, length, n_fft)
        self.framer = Framer(n_fft, self.hop, n_fft // 2 if check_flag(stft.center, "center") else 0)
        self.latency = n_fft - self.framer.padding
        self.power, self.log = check_number(stft.power, "power", above=True), check_flag(stft.log, "log")
        self.block_size = 8 * self.hop * max(BLOCK_SAMPLES // (8 * self.hop), 1)  # the kernel takes 8 frames at once
        self.kernel: SpectrumKernel | None = None

    def _push(self, chunk: Any) -> np.ndarray:
        return self._advance(check_samples(chunk, allow_empty=True))

    def _flush(self) -> np.ndarray:
        return self._pad(self.framer.padding)

    def _pad(self, n_samples: int) -> np.ndarray:
        """Return the spectra that `n_samples` zeros complete. An empty stream is not padded."""
        return self._advance(np.zeros((n_samples if self.framer.n_samples else 0, len(self.framer.held))))

    def _advance(self, samples: np.ndarray) -> np.ndarray:
        n_frames = self.framer.count(len(samples))
        if n_frames * self.n_bands > MAX_ENTRIES:
            raise ValueError(
                f"{n_frames:,} frames of {self.n_bands:,} bins are past the limit of {MAX_ENTRIES:,} "
                "entries at once. Use a longer hop_length, n_mels, or stream() in smaller chunks."
            )
        spectra = np.empty((n_frames, self.n_bands), self.dtype or self.framer.dtype or samples.dtype)
        framer = self.framer.copy()  # a refused chunk must change nothing
        for start in range(0, len(samples), self.block_size):
            first = framer.n_frames
            if (signal := framer.push(samples[start : start + self.block_size])) is not None:
                out = spectra[first - self.framer.n_frames : framer.n_frames - self.framer.n_frames]
                self._analyse(self._prepare(signal, first), out)
        self.framer = framer
        return spectra

    def _prepare(self, signal: np.ndarray, first: int) -> np.ndarray:
        """Return what to analyse in place of `signal`, which starts with frame number `first`."""
        return signal

    def _analyse(self, signal: np.ndarray, out: np.ndarray) -> None:
        """Fill `out` with the spectra of the frames of `signal`, of shape (n_channels, n_samples)."""
        if self.kernel is None or self.kernel.dtype != out.dtype:
            self.kernel = SpectrumKernel(self.window, self.n_fft, self.hop, self.bands, self.power, out.dtype)
        self.kernel.fill(signal.astype(out.dtype, copy=False), out)
        if not np.isfinite(out.max()):
            raise ValueError(f"The audio is too loud for its spectrum to fit in {out.dtype}: scale it down.")
        if self.log:
            decibels_per_decade = 20 / self.power
            np.log10(np.maximum(out, 10 ** (QUIETEST_DB / decibels_per_decade), out=out), out=out)
            out *= decibels_per_decade


def _choose_bands(stft: "STFT", n_fft: int) -> tuple[csr_array, np.ndarray | None]:
    """Return the filters, of shape (n_bands, n_fft // 2 + 1), that pool or select bins; and their frequencies."""
    fmin = 0.0 if stft.fmin is None else check_number(stft.fmin, "fmin")
    if not fmin and all(value is None for value in (stft.sr, stft.fmax, stft.n_mels, stft.n_chroma)):
        return eye_array(n_fft // 2 + 1, format="csr"), None
    sr = _check_rate(stft.sr, "Each of fmin, fmax, n_mels and n_chroma")
    fmax = sr / 2 if stft.fmax is None else check_number(stft.fmax, "fmax", fmin, above=True)
    bins = np.arange(n_fft // 2 + 1) * sr / n_fft
    kept = (fmin <= bins) & (bins <= fmax)
    if not kept.any() or fmin >= fmax:
        raise ValueError(f"No bin lies between fmin={fmin:g} and fmax={fmax:g} Hz at sr={sr:g}, n_fft={n_fft}.")
    if stft.n_mels is not None and stft.n_chroma is not None:
        raise ValueError(f"Choose one of n_mels={stft.n_mels} and n_chroma={stft.n_chroma}.")
    if stft.n_mels is not None:
        edges = mel_edges(check_integer(stft.n_mels, "n_mels", 1, MAX_BANDS), fmin, fmax)
        return triangles(edges, bins), edges[1:-1]
    if stft.n_chroma is not None:
        return chroma_filters(check_integer(stft.n_chroma, "n_chroma", 1, 120), sr, n_fft, kept), None
    return eye_array(len(bins), format="csr")[kept], bins[kept]


def _check_rate(sr: float | None, purpose: str) -> float:
    if sr is None:
        raise ValueError(f"{purpose} needs the sample rate: pass sr to STFT.")
    return check_number(sr, "sr", above=True)


class STFT(SequenceTransformer):
    """Magnitudes of the short-time Fourier transform, one row for each frame.

    Names, defaults and values are librosa's, transposed. Channels combine as their mean power, so they cannot cancel.
    Nothing is learned, and `fit` is optional.

    Parameters
    ----------
    n_fft : int, default=2048
        Samples in a frame.
    hop_length : int, optional
        Samples between frames; by default a quarter of the window.
    win_length : int, optional
        Samples in the window, which is padded with zeros to `n_fft`.
    window : str, tuple, callable or array, default="hann"
        Anything that :func:`scipy.signal.get_window` takes, a function of the length, or the values.
    center : bool, default=True
        Whether frame ``t`` is centred on sample ``t * hop_length``, with zeros beyond the ends, or starts there.
    power : float, default=1.0
        Exponent of the magnitudes, applied before they are pooled in bands.
    sr : float, optional
        Sample rate in Hz. Bands, `fmin`, `fmax` and `frame_times` need it.
    fmin : float, default=0.0
        The lowest frequency to keep, in Hz.
    fmax : float, optional
        The highest; by default half the sample rate.
    n_mels : int, optional
        Pool the bins in this many mel bands, as ``librosa.filters.mel`` does.
    n_chroma : int, optional
        Pool the bins in this many pitch classes, as ``librosa.filters.chroma`` does.
    log : bool, default=False
        Return decibels, no lower than -100.

    Attributes
    ----------
    n_features_in_ : int
        Channels of the first recording given to `fit`. Later recordings may have any number.

    Examples
    --------
    >>> import numpy as np
    >>> from bregman_seg import STFT
    >>> tone = np.sin(2 * np.pi * 1000 * np.arange(8000) / 8000)
    >>> stft = STFT(256, 128, sr=8000)
    >>> spectra = stft.transform(tone)
    >>> spectra.shape, float(stft.frequencies()[spectra[10].argmax()]), float(stft.frame_times(63)[10])
    ((63, 129), 1000.0, 0.16)
    """

    def __init__(
        self,
        n_fft: int = 2048,
        hop_length: int | None = None,
        *,
        win_length: int | None = None,
        window: Any = "hann",
        center: bool = True,
        power: float = 1.0,
        sr: float | None = None,
        fmin: float = 0.0,
        fmax: float | None = None,
        n_mels: int | None = None,
        n_chroma: int | None = None,
        log: bool = False,
    ) -> None:
        self.n_fft = n_fft
        self.hop_length = hop_length
        self.win_length = win_length
        self.window = window
        self.center = center
        self.power = power
        self.sr = sr
        self.fmin = fmin
        self.fmax = fmax
        self.n_mels = n_mels
        self.n_chroma = n_chroma
        self.log = log

    def frame_times(self, n_frames: int) -> np.ndarray:
        """Return the times, in seconds, of the centres of the first `n_frames` frames."""
        framer = SpectrumStream(self).framer
        frames = np.arange(check_integer(n_frames, "n_frames", 0))
        return (frames * framer.hop + self.n_fft // 2 - framer.padding) / _check_rate(self.sr, "frame_times")

    def frequencies(self) -> np.ndarray:
        """Return the centre, in Hz, of each bin or mel band."""
        _check_rate(self.sr, "frequencies")
        frequencies = SpectrumStream(self).frequencies
        if frequencies is None:
            raise ValueError(f"Pitch classes (n_chroma={self.n_chroma}) have no single frequency.")
        return frequencies

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the output columns: ``stft0``, ``stft1`` and so on."""
        return np.array([f"stft{index}" for index in range(SpectrumStream(self).n_bands)], dtype=object)

    def _open(self, learn: bool) -> Stream:
        return SpectrumStream(self)

    def _learn(self, sequences: list[np.ndarray]) -> None:
        self.n_features_in_ = sequences[0].shape[1]

    def _is_list(self, X: Any) -> bool:
        return is_recording_list(X)

    def _check(self, X: Any, *, reset: bool = False) -> np.ndarray:
        return check_samples(X)

    def _unindexed(self, X: Any) -> Any:
        return X.to_numpy() if hasattr(X, "to_numpy") else X

    def _transform_one(self, X: Any) -> np.ndarray:
        spectra = super()._transform_one(X)
        if not len(spectra):
            raise ValueError(f"The audio is too short: {len(X)} samples, for n_fft={self.n_fft} with center=False.")
        return spectra

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags
