"""Functions that segment audio, or find its onsets, in one call."""

from typing import Any


def segment(audio: Any, sr: float | None = None, *, known_states: Any = None, **params: Any) -> Any:
    """Cut a recording into labelled segments.

    Parameters
    ----------
    audio : path, array of shape (n_samples,) or (n_samples, n_channels), or a list of them
        A list shares one model, so that a label means the same in every recording.
    sr : float, optional
        Sample rate of arrays, in Hz.
    known_states : Segmentation, path of a label file, or a list with one of those or None for each recording
        A few marked examples, whose names the labels then have.
    **params
        Parameters of :class:`Segmenter`. ``random_state`` is 0 unless given.

    Returns
    -------
    Segmentation, or a list of them

    Examples
    --------
    >>> import numpy as np
    >>> tones = np.sin(2 * np.pi * np.repeat([220, 330, 220, 330], 4000) * np.arange(16000) / 8000)
    >>> segment(tones, 8000, n_states=2).labels.tolist()
    [0, 1, 0, 1]
    """
    from bregman_seg.audio.segmenter import Segmenter

    return Segmenter(sr=sr, **{"random_state": 0, **params}).fit_predict(audio, known_states=known_states)


def detect_onsets(audio: Any, sr: float | None = None, *, online: bool = False, **params: Any) -> Any:
    """Find the times at which sounds begin.

    Parameters
    ----------
    audio : path, array of shape (n_samples,) or (n_samples, n_channels), or a list of them
        A path is read in blocks.
    sr : float, optional
        Sample rate of arrays, in Hz.
    online : bool, default=False
        Give what a live stream would: each onset is decided within 50 ms of audio after its time.
    **params
        Parameters of :class:`ICASurpriseOnset`, such as ``sensitivity`` and ``channel``, on top of its `fast`
        setting. A basis or picker that learns is first fitted to all of `audio`.

    Returns
    -------
    ndarray of shape (n_onsets,), or a list of them
        Seconds, ascending.

    Examples
    --------
    >>> import numpy as np
    >>> clicks = np.zeros(16000)
    >>> clicks[[4000, 12000]] = 1
    >>> detect_onsets(clicks, 8000).round(1).tolist()
    [0.5, 1.5]
    """
    from sklearn.utils import get_tags

    from bregman_seg.audio.onset import ICASurpriseOnset

    detector = ICASurpriseOnset.fast(sr, online, **params)
    return detector.fit_predict(audio) if get_tags(detector).requires_fit else detector.predict(audio)
