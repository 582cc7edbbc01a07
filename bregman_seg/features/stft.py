"""Magnitude spectra of overlapping frames of audio."""

from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.fft import rfft
from scipy.sparse import csr_array
from sklearn.utils import Tags

from bregman_seg.features.bands import chroma_filters, make_window, mel_edges, triangles
from bregman_seg.kernels.fourier import Frames, is_supported
from bregman_seg.parameters import check_flag, check_integer, check_number
from bregman_seg.pipeline import SequenceTransformer
from bregman_seg.samples import check_samples, is_recording_list
from bregman_seg.stream import Stream

MAX_WINDOW = 1 << 22
MAX_BANDS = 4096
MAX_ENTRIES = 1 << 32
BLOCK_SAMPLES = 1 << 17  # windowed samples in one block, which then stays in the cache
QUIETEST_DB = -100.0


class Analysis(NamedTuple):
    """The checked parameters of an `STFT`, as arrays."""

    window: np.ndarray
    hop: int
    padding: int
    power: float
    kept: slice
    filters: csr_array | None
    frequencies: np.ndarray | None
    n_features: int
    log: bool


class SpectrumStream(Stream):
    """Samples in, spectra out."""

    def __init__(self, analysis: Analysis) -> None:
        self.analysis = analysis
        self.hop = analysis.hop
        self.latency = len(analysis.window) - analysis.padding
        self.held: np.ndarray | None = None  # (n_channels, n_samples), from the start of the next frame
        self.kernels: dict[np.dtype, Frames] = {}
        self.skip = 0  # samples before the next frame, where the hop is longer than the window

    def _push(self, chunk: Any) -> np.ndarray:
        samples = check_samples(chunk, allow_empty=True).T
        if not samples.size:
            return self._nothing()
        held = np.zeros((len(samples), self.analysis.padding), samples.dtype) if self.held is None else self.held
        if len(held) != len(samples):
            raise ValueError(f"This chunk has {len(samples)} channel(s), but the stream began with {len(held)}.")
        return self._advance(held, samples)

    def _flush(self) -> np.ndarray:
        if self.held is None:
            return self._nothing()
        return self._advance(self.held, np.zeros((len(self.held), self.analysis.padding), self.held.dtype))

    def _nothing(self) -> np.ndarray:
        return np.empty((0, self.analysis.n_features), np.float64 if self.held is None else self.held.dtype)

    def _advance(self, held: np.ndarray, samples: np.ndarray) -> np.ndarray:
        """Return the frames that `samples` complete, in blocks that copy little of them."""
        n_fft, n_held = len(self.analysis.window), held.shape[1]

        def span(start: int, stop: int) -> np.ndarray:
            new = samples[:, max(start - n_held, 0) : max(stop - n_held, 0)].astype(held.dtype, copy=False)
            return np.concatenate([held[:, start:stop], new], axis=1) if start < n_held else new

        total = n_held + samples.shape[1]
        n_frames = max((total - self.skip - n_fft) // self.hop + 1, 0)
        if n_frames * self.analysis.n_features > MAX_ENTRIES:
            raise ValueError(
                f"{n_frames:,} frames of {self.analysis.n_features:,} bins are past the limit of {MAX_ENTRIES:,} "
                "entries at once. Use a longer hop_length, n_mels, or stream() in smaller chunks."
            )
        spectra = np.empty((n_frames, self.analysis.n_features), held.dtype)
        step = max(BLOCK_SAMPLES // n_fft, 1)
        for first in range(0, n_frames, step):
            out = spectra[first : first + step]
            start = self.skip + first * self.hop
            self._analyse(span(start, start + (len(out) - 1) * self.hop + n_fft), out)
        start = self.skip + n_frames * self.hop
        self.held, self.skip = span(start, total).copy(), max(start - total, 0)
        return spectra

    def _magnitudes(self, samples: np.ndarray, out: np.ndarray) -> None:
        """Fill `out` with the lowest bins of each frame, with the channels combined as power."""
        window = self.analysis.window
        if is_supported(len(window), len(window), self.hop):
            if out.dtype not in self.kernels:
                self.kernels[out.dtype] = Frames(window, len(window), self.hop, out.dtype)
            self.kernels[out.dtype].magnitudes(np.require(samples, requirements="A"), out)
            return
        frames = sliding_window_view(samples, len(window), axis=1)[:, :: self.hop]
        bins = (np.abs(rfft(channel * window.astype(out.dtype))[:, : out.shape[1]]) for channel in frames)
        if len(frames) == 1:
            out[:] = next(bins)
        else:
            np.sqrt(sum(np.square(each, dtype=np.float64) for each in bins) / len(frames), out=out)

    def _analyse(self, samples: np.ndarray, out: np.ndarray) -> None:
        """Fill `out` with the spectra of one block of `samples`."""
        filters, power = self.analysis.filters, self.analysis.power
        low, high, _ = self.analysis.kept.indices(len(self.analysis.window) // 2 + 1)
        bins = out if filters is None and not low else np.empty((len(out), high), out.dtype)
        self._magnitudes(samples, bins)
        bins = bins[:, low:]
        if power != 1:
            bins **= power
        if filters is not None:
            # A sparse product sums each row in one order, whatever the block; BLAS does not.
            out[:] = (filters @ bins.T).T
        elif low:
            out[:] = bins
        self._finish(out)

    def _finish(self, spectra: np.ndarray) -> None:
        if not np.isfinite(spectra.max()):
            raise ValueError(f"The audio is too loud for its spectrum to fit in {spectra.dtype}: scale it down.")
        if self.analysis.log:
            decibels_per_decade = 20 / self.analysis.power
            np.log10(np.maximum(spectra, 10 ** (QUIETEST_DB / decibels_per_decade), out=spectra), out=spectra)
            spectra *= decibels_per_decade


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
    fmin, fmax : float, optional
        The range of frequencies to keep, in Hz.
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
        analysis = self._analysis()
        frames = np.arange(check_integer(n_frames, "n_frames", 0))
        return (frames * analysis.hop + self.n_fft // 2 - analysis.padding) / self._rate("frame_times")

    def frequencies(self) -> np.ndarray:
        """Return the centre, in Hz, of each bin or mel band."""
        self._rate("frequencies")
        frequencies = self._analysis().frequencies
        if frequencies is None:
            raise ValueError(f"Pitch classes (n_chroma={self.n_chroma}) have no single frequency.")
        return frequencies

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the output columns: ``stft0``, ``stft1`` and so on."""
        return np.array([f"stft{index}" for index in range(self._analysis().n_features)], dtype=object)

    def _rate(self, purpose: str) -> float:
        if self.sr is None:
            raise ValueError(f"{purpose} needs the sample rate: pass sr to STFT.")
        return check_number(self.sr, "sr", above=True)

    def _analysis(self) -> Analysis:
        n_fft = check_integer(self.n_fft, "n_fft", 2, MAX_WINDOW)
        length = n_fft if self.win_length is None else check_integer(self.win_length, "win_length", 1, n_fft)
        hop = max(length // 4, 1) if self.hop_length is None else check_integer(self.hop_length, "hop_length", 1)
        kept, filters, frequencies = self._bands(n_fft)
        return Analysis(
            window=make_window(self.window, length, n_fft),
            hop=hop,
            padding=n_fft // 2 if check_flag(self.center, "center") else 0,
            power=check_number(self.power, "power", above=True),
            kept=kept,
            filters=filters,
            frequencies=frequencies,
            n_features=kept.stop - kept.start if filters is None else filters.shape[0],
            log=check_flag(self.log, "log"),
        )

    def _bands(self, n_fft: int) -> tuple[slice, csr_array | None, np.ndarray | None]:
        """Return the bins to keep, the filters that pool them, and the frequencies of the output."""
        fmin = 0.0 if self.fmin is None else check_number(self.fmin, "fmin")
        if not fmin and all(value is None for value in (self.sr, self.fmax, self.n_mels, self.n_chroma)):
            return slice(0, n_fft // 2 + 1), None, None
        sr = self._rate("Each of fmin, fmax, n_mels and n_chroma")
        fmax = sr / 2 if self.fmax is None else check_number(self.fmax, "fmax", fmin, above=True)
        bins = np.arange(n_fft // 2 + 1) * sr / n_fft
        kept = slice(int(np.searchsorted(bins, fmin)), int(np.searchsorted(bins, fmax, side="right")))
        if kept.start >= kept.stop or fmin >= fmax:
            raise ValueError(f"No bin lies between fmin={fmin:g} and fmax={fmax:g} Hz at sr={sr:g}, n_fft={n_fft}.")
        if self.n_mels is not None and self.n_chroma is not None:
            raise ValueError(f"Choose one of n_mels={self.n_mels} and n_chroma={self.n_chroma}.")
        if self.n_mels is not None:
            edges = mel_edges(check_integer(self.n_mels, "n_mels", 1, MAX_BANDS), fmin, fmax)
            return kept, triangles(edges, bins[kept]), edges[1:-1]
        if self.n_chroma is not None:
            return kept, chroma_filters(check_integer(self.n_chroma, "n_chroma", 1, 120), sr, n_fft, kept), None
        return kept, None, bins[kept]

    def _open(self, learn: bool) -> Stream:
        return SpectrumStream(self._analysis())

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
