"""One call from audio to an answer."""

from typing import Any


def segment(audio: Any, sr: float | None = None, **params: Any) -> Any:
    """Cut a recording into labelled segments.

    Parameters
    ----------
    audio : path, array of shape (n_samples,) or (n_samples, n_channels), or a list of them
        A list shares one model, so that a label means the same in every recording.
    sr : float, optional
        Sample rate of arrays, in Hz.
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
    from bregman_seg.segmenter import Segmenter

    return Segmenter(sr=sr, **{"random_state": 0, **params}).fit_predict(audio)
