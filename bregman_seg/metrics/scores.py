"""How well one segmentation, or one list of onsets, agrees with another.

Only the reference's span is scored, from its first start to its last end. Inside it, a gap counts as one more label.
"""

from typing import Any

import numpy as np

from bregman_seg.metrics.agreement import adjusted_mutual_information, best_pairing, contingency
from bregman_seg.parameters import check_number
from bregman_seg.segmentation import Segmentation, check_onsets
from bregman_seg.timeline import ROUNDING_SECONDS

ONSET_WINDOW_SECONDS = 0.05  # the usual tolerance, and mir_eval's default
_POINTS_PER_SEGMENT = 50  # `ami` samples this often in a median segment, so a boundary is placed within 2% of one
_MAX_POINTS = 200_000  # this bounds its time and memory


def ami(reference: Any, estimate: Any) -> float:
    """Adjusted mutual information of the labels over time: 1 if they agree up to their names, about 0 by chance.

    Parameters
    ----------
    reference, estimate : Segmentation or array-like of shape (n_frames,)
        Both segmentations, or both labels of the same frames. Segmentations are sampled 50 times in the reference's
        median segment, at 200,000 points at the most.

    Examples
    --------
    >>> truth = Segmentation([[0, 1], [1, 2], [2, 3]], ["a", "b", "a"])
    >>> ami(truth, Segmentation([[0, 1], [1, 2], [2, 3]], [5, 0, 5]))
    1.0
    """
    in_frames = not isinstance(reference, Segmentation)
    reference, estimate = _check_pair(reference, estimate)
    start, end = reference.intervals[0, 0], reference.intervals[-1, 1]
    steps = np.ceil(_POINTS_PER_SEGMENT * (end - start) / np.median(reference.durations))
    n_points = round(end - start) if in_frames else int(min(steps, _MAX_POINTS))
    times = start + (np.arange(n_points) + 0.5) * (end - start) / n_points
    return adjusted_mutual_information(contingency(_codes_at(reference, times), _codes_at(estimate, times)))


def matched_accuracy(reference: Any, estimate: Any) -> float:
    """The share of time labelled right, from 0 to 1, once the two sets of labels are best paired one to one.

    Parameters
    ----------
    reference, estimate : Segmentation or array-like of shape (n_frames,)
        Both segmentations, or both labels of the same frames.

    Examples
    --------
    >>> matched_accuracy(Segmentation([[0, 1], [1, 2]], ["a", "b"]), Segmentation([[0, 1.5], [1.5, 2]], [1, 0]))
    0.75
    """
    reference, estimate = _check_pair(reference, estimate)
    start, end = reference.intervals[0, 0], reference.intervals[-1, 1]
    edges = np.unique(np.append(reference.intervals, estimate.intervals.clip(start, end)))
    middles = (edges[:-1] + edges[1:]) / 2
    return best_pairing(contingency(_codes_at(reference, middles), _codes_at(estimate, middles), np.diff(edges)))


def boundary_f_measure(reference: Any, estimate: Any, *, window: float | None = None) -> float:
    """The F-measure of the times at which the label changes, each matched to at most one other by mir_eval.

    Parameters
    ----------
    reference, estimate : Segmentation or array-like of shape (n_frames,)
        Both segmentations, or both labels of the same frames.
    window : float, optional
        How far off a change may be, in seconds (frames, for frame labels); by default `boundary_window`.

    Returns
    -------
    float
        From 0 to 1; 1 if neither has a change.

    Examples
    --------
    >>> truth = Segmentation([[0, 1], [1, 2], [2, 3]], ["a", "b", "a"])
    >>> round(boundary_f_measure(truth, Segmentation([[0, 1.04], [1.04, 3]], [0, 1]), window=0.05), 3)
    0.667
    """
    reference, estimate = _check_pair(reference, estimate)
    window = boundary_window(reference) if window is None else check_number(window, "window")
    start, end = reference.intervals[0, 0], reference.intervals[-1, 1]
    found = _changes(estimate)
    # An estimate that starts late or stops early has a change there, unless that is within `window` of the end.
    outer = np.append(estimate.intervals[:1, 0], estimate.intervals[-1:, 1])
    found = np.append(found[(start < found) & (found < end)], outer[(start + window < outer) & (outer < end - window)])
    return onset_f_measure(_changes(reference), found, window=window)


def boundary_window(reference: Segmentation) -> float:
    """The default window of `boundary_f_measure`: a fifth of the reference's median segment, in seconds.

    Examples
    --------
    >>> boundary_window(Segmentation([[0, 0.5], [0.5, 1]], [0, 1]))
    0.1
    """
    return float(np.median(reference.durations)) / 5


def onset_f_measure(reference: Any, estimate: Any, *, window: float = ONSET_WINDOW_SECONDS) -> float:
    """The F-measure of onset times, each matched to at most one other by mir_eval.

    Parameters
    ----------
    reference, estimate : array-like of shape (n_onsets,)
        Times in seconds.
    window : float, default=0.05
        How far off an onset may be, in seconds.

    Returns
    -------
    float
        From 0 to 1; 1 if neither has an onset.

    Examples
    --------
    >>> onset_f_measure([0.5, 1.0], [0.52, 1.3])
    0.5
    """
    from mir_eval.util import match_events  # mir_eval.onset refuses times past 30,000 s

    reference, estimate = np.sort(check_onsets(reference)), np.sort(check_onsets(estimate))
    n_matched = len(match_events(reference, estimate, check_number(window, "window")))
    n_onsets = len(reference) + len(estimate)
    return 2 * n_matched / n_onsets if n_onsets else 1.0


def _check_pair(reference: Any, estimate: Any) -> tuple[Segmentation, Segmentation]:
    if isinstance(reference, Segmentation) != isinstance(estimate, Segmentation):
        raise TypeError(
            f"Cannot compare a {type(reference).__name__} with a {type(estimate).__name__}: give frame labels their "
            "times with Segmentation.from_frames."
        )
    if not isinstance(reference, Segmentation):
        if np.shape(reference) != np.shape(estimate):
            raise ValueError(f"The reference has shape {np.shape(reference)}, and the estimate {np.shape(estimate)}.")
        reference, estimate = (Segmentation.from_frames(labels, hop_seconds=1) for labels in (reference, estimate))
    if not len(reference):
        raise ValueError("The reference is empty: there is nothing to score against.")
    if reference.origin is not None and estimate.origin is not None:
        shift = (estimate.origin - reference.origin).total_seconds()
        estimate = Segmentation(estimate.intervals + shift, estimate.labels)
    return reference, estimate


def _codes_at(segmentation: Segmentation, times: np.ndarray) -> np.ndarray:
    """Return the labels at `times` as numbers from 1, and 0 in a gap."""
    codes = np.unique(segmentation.labels, return_inverse=True)[1]
    return Segmentation(segmentation.intervals, codes).labels_at(times) + 1


def _changes(segmentation: Segmentation) -> np.ndarray:
    ends, starts = segmentation.intervals[:-1, 1], segmentation.intervals[1:, 0]
    gap = starts - ends > ROUNDING_SECONDS
    return np.append(ends[gap], starts[gap | (segmentation.labels[1:] != segmentation.labels[:-1])])
