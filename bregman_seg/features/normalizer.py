"""Spectra of unit sum, for the KL divergence."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils import Tags

from bregman_seg.parameters import check_number
from bregman_seg.pipeline import SequenceTransformer
from bregman_seg.pipeline.rows import check_rows
from bregman_seg.rollback import all_or_nothing
from bregman_seg.sequences import is_empty
from bregman_seg.state import Fields, State, attributes
from bregman_seg.stream import Stream

NOISE_QUANTILE = 0.1  # the noise of a bin is this quantile of its magnitudes
NOISE_SAMPLE = 256  # the most frames that are kept to estimate the noise
NOISE_INTERVAL = 8  # frames that are added to that sample between two estimates
PEAK_WIDTH = 4  # bins on each side with which a peak in the noise is compared
PEAK_RATIO = 20  # a bin is such a peak if it is this many times their median
ACTIVE_RATIO = 2.2  # a frame this many times the noise (7 dB) is half active
ACTIVE_SLOPE = 5.0
ACTIVE_MARGIN = 0.05  # keeps activity off 0 and 1, where the KL divergence is steep
ACTIVITY_NAMES = ("active", "inactive")
GLITCH_FRAMES = 8  # the most frames that one corrupt sample can spoil
GLITCH_RATIO = 100  # a frame this many times louder than the usual ones is a glitch
TINY = 1e-300


def _activity(spectra: np.ndarray, floors: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Return how surely each frame stands above the noise, from 0 to 1.

    Each bin is divided by the square root of its noise. Dividing by the noise itself would make any hiss count as much
    as the sound, and not dividing at all would let rumble hide the sound.
    """
    root = np.sqrt(noise + floors + TINY)
    ratio = ((spectra + floors + TINY) / root).sum(axis=1) / root.sum(axis=1)
    return ACTIVE_MARGIN + (1 - 2 * ACTIVE_MARGIN) * expit(ACTIVE_SLOPE * np.log(ratio / ACTIVE_RATIO))


def _without_glitches(loudest: np.ndarray, usual: np.ndarray) -> np.ndarray:
    """Sum each row of levels, counting a glitch as the `usual` level. It would lift the floor above all sound."""
    return np.where((loudest / GLITCH_RATIO > usual) & (usual > 0), usual, loudest).sum(axis=-1)


class NormalizerStream(Stream):
    """The stream of a `SpectrumNormalizer`. All of its state is in the normalizer."""

    def __init__(self, normalizer: "SpectrumNormalizer", learn: bool) -> None:
        self.normalizer = normalizer
        self.learn = learn
        self.floor = check_number(normalizer.floor, "floor", 1e-12, 1e6)
        self.power = check_number(normalizer.power, "power", 0, 2, above=True)
        self.share = check_number(normalizer.activity, "activity", 0, 0.99)

    def _push(self, chunk: Any) -> np.ndarray:
        if is_empty(chunk):
            return self._flush()
        normalizer = self.normalizer
        with all_or_nothing(normalizer):
            spectra = normalizer._check(chunk, reset=not hasattr(normalizer, "n_features_in_"))
            levels = spectra.mean(axis=1, dtype=np.float64, keepdims=True)
            mean_levels = normalizer._track_level(levels[:, 0]) if self.learn else np.array([[normalizer.level_]])
            floors = self.floor * mean_levels
            shapes = self._shapes(spectra, levels, floors)
            if not self.share:
                return shapes
            active = _activity(spectra, floors, normalizer._track_noise(spectra) if self.learn else normalizer.noise_)
        return np.column_stack([shapes, self.share * active, self.share * (1 - active)]).astype(spectra.dtype)

    def _shapes(self, spectra: np.ndarray, levels: np.ndarray, floors: np.ndarray) -> np.ndarray:
        silent = levels + floors < np.finfo(spectra.dtype).tiny / self.floor
        floors = np.where(silent, 1, floors)
        shapes = spectra + floors.astype(spectra.dtype)
        shapes /= (levels + floors).astype(spectra.dtype)
        if self.power != 1:
            shapes **= self.power
        shapes *= (1 - self.share) / shapes.sum(axis=1, keepdims=True)
        return shapes

    def _flush(self) -> np.ndarray:
        return np.empty((0, getattr(self.normalizer, "n_features_in_", 0) + (len(ACTIVITY_NAMES) if self.share else 0)))


@dataclass(eq=False, repr=False)
class SpectrumNormalizer(SequenceTransformer):
    """Add a floor to each spectrum, and scale it to unit sum.

    The floor follows the recording's mean level, so gain changes nothing, and all that is much quieter than the floor
    becomes one flat spectrum. A stream that learns uses only what it has heard up to each frame.

    Parameters
    ----------
    floor : float, default=0.02
        The floor, as a share of the mean of all bins and frames.
    power : float, default=1.0
        Exponent applied after the floor. At 0.5, weak partials count for more.
    activity : float, default=0.0
        The share of each row given to two more columns, which say how surely the frame does and does not stand above
        the recording's noise. They bring back the part of the level that tells sounds from the gaps between them.

    Attributes
    ----------
    level_ : float
        The mean of all bins and frames seen. Up to 8 frames that are 100 times above all others are discounted.
    noise_ : ndarray of shape (n_features,)
        With `activity`, the value that each bin exceeds nine tenths of the time.
    n_frames_seen_ : int
        Frames learned from.
    n_features_in_ : int
        Bins in a spectrum.

    Examples
    --------
    >>> from bregman_seg import SpectrumNormalizer
    >>> SpectrumNormalizer().fit_transform([[3.0, 1.0], [0.0, 0.0]]).round(2).tolist()
    [[0.75, 0.25], [0.5, 0.5]]
    """

    floor: float = 0.02
    _: KW_ONLY
    power: float = 1.0
    activity: float = 0.0
    noise_sample_: np.ndarray = field(init=False)
    noise_stride_: int = field(init=False)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return the names of the input columns, then ``active`` and ``inactive`` if there is `activity`."""
        names = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        return np.append(names, ACTIVITY_NAMES).astype(object) if self.activity else names

    def _open(self, learn: bool) -> Stream:
        return NormalizerStream(self, learn)

    def _check(self, X: Any, *, reset: bool = False) -> np.ndarray:
        spectra = check_rows(self, X, reset=reset)
        if spectra.min() < 0:
            raise ValueError("Negative values in data passed to SpectrumNormalizer: it takes magnitudes, not decibels.")
        return spectra

    def _learn(self, sequences: list[np.ndarray]) -> None:
        for name in ("n_frames_seen_", "noise_sample_"):
            self.__dict__.pop(name, None)
        for spectra in sequences:
            self._track_level(spectra.mean(axis=1, dtype=np.float64))
            if self.activity:
                self._track_noise(spectra)
        usual = self.loudest_[:1] if self.n_frames_seen_ > 4 * GLITCH_FRAMES else np.zeros(1)
        self.level_ = float(self.level_sum_ + _without_glitches(self.loudest_, usual)) / self.n_frames_seen_
        if self.activity:
            self._estimate_noise()

    def _track_level(self, levels: np.ndarray) -> np.ndarray:
        """Learn from the frames' levels, and return the mean level up to each frame, of shape (n_frames, 1).

        The highest few levels are kept in `loudest_`, outside the running sum, so that glitches can be discounted. A
        loud frame counts in full at first, since only the quieter frames after it show that it was a glitch.
        """
        if not hasattr(self, "n_frames_seen_"):
            self.level_sum_, self.n_frames_seen_, self.loudest_ = 0.0, 0, np.zeros(GLITCH_FRAMES + 1)
        summed, records, changed = levels.copy(), [self.loudest_.tolist()], np.zeros(len(levels), dtype=np.intp)
        for row in np.flatnonzero(levels > self.loudest_[0]).tolist():
            if levels[row] > records[-1][0]:
                summed[row], changed[row] = records[-1][0], 1
                records.append(sorted([*records[-1][1:], float(levels[row])]))
        loudest = np.array(records)[np.cumsum(changed)]
        sums = np.cumsum(np.append(self.level_sum_, summed))[1:]
        counts = self.n_frames_seen_ + np.arange(1, len(levels) + 1)
        means = (sums + _without_glitches(loudest, np.maximum(loudest[:, :1], levels[:, None]))) / counts
        self.level_sum_, self.n_frames_seen_, self.level_ = float(sums[-1]), int(counts[-1]), float(means[-1])
        self.loudest_ = loudest[-1].copy()
        return means[:, None]

    def _track_noise(self, spectra: np.ndarray) -> np.ndarray:
        """Learn from the frames that `_track_level` has just counted, and return the noise as known at each.

        Every `noise_stride_`-th frame is kept. When the sample is full, half is dropped and the stride doubles.
        """
        if not hasattr(self, "noise_sample_"):
            self.noise_sample_, self.noise_stride_ = spectra[:0], 1
            self.noise_ = spectra[0].copy()
        first = self.n_frames_seen_ - len(spectra)
        noise = np.empty_like(spectra)
        row = 0
        while row < len(spectra):
            wait = -(first + row) % self.noise_stride_
            noise[row : row + wait] = self.noise_
            row += wait
            if row < len(spectra):
                self._keep_frame(spectra[row], first + row)
                noise[row] = self.noise_
                row += 1
        return noise

    def _keep_frame(self, spectrum: np.ndarray, index: int) -> None:
        if len(self.noise_sample_) == NOISE_SAMPLE:
            self.noise_sample_, self.noise_stride_ = self.noise_sample_[::2], 2 * self.noise_stride_
        self.noise_sample_ = np.vstack([self.noise_sample_, spectrum])
        if index < NOISE_INTERVAL or index % (NOISE_INTERVAL * self.noise_stride_) == 0:
            self._estimate_noise()

    def _estimate_noise(self) -> None:
        rank = round(NOISE_QUANTILE * (len(self.noise_sample_) - 1))
        noise = np.sort(self.noise_sample_.T)[:, rank].copy()
        # A stream may begin in the middle of a note, whose partials must not be taken for a hum. So narrow peaks are
        # removed from the noise until louder sounds have been heard.
        if 2 * noise.mean() > self.noise_sample_.mean():
            around = np.sort(sliding_window_view(np.pad(noise, PEAK_WIDTH, mode="edge"), 2 * PEAK_WIDTH + 1))
            noise = np.where(noise > PEAK_RATIO * around[:, PEAK_WIDTH], around[:, PEAK_WIDTH], noise)
        self.noise_ = noise

    def _to_state(self) -> State:
        resume = attributes(self, "level_sum", "noise_sample", "noise_stride")
        if "loudest_" in vars(self):
            resume["loudest_levels"] = self.loudest_
        return State(attributes(self, "level", "n_frames_seen", "noise"), resume)

    def _from_state(self, fitted: Fields, resume: Fields) -> None:
        self.level_, self.n_frames_seen_ = fitted.number("level", high=np.inf), fitted.count("n_frames_seen", 1)
        self.level_sum_ = resume.number("level_sum", high=np.inf)
        self.loudest_ = resume.array("loudest_levels", (GLITCH_FRAMES + 1,), low=0, high=np.inf)
        if "noise" in fitted:
            self.noise_ = fitted.array("noise", (fitted["n_features_in"],), low=0, high=np.inf)
        if "noise_sample" in resume:
            self.noise_sample_ = resume.array("noise_sample", (None, len(self.noise_)), low=0, high=np.inf)
            self.noise_stride_ = resume.count("noise_stride", 1)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = True
        return tags


def activity_columns(normalizer: SpectrumNormalizer, rows: Any) -> np.ndarray:
    """Return the ``active`` and ``inactive`` columns of the normalizer's output `rows`, of shape (2, n_rows)."""
    names = normalizer.get_feature_names_out().tolist()
    return np.asarray(rows).T[[names.index(name) for name in ACTIVITY_NAMES]]
