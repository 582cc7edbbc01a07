"""The birth policy for spectra."""

import numpy as np

from bregman_seg.emissions import Emissions
from bregman_seg.learning.learner import EMLearner
from bregman_seg.learning.online.births import note_misfits
from bregman_seg.learning.online.filtering import FilterBuffer
from bregman_seg.learning.online.gain_births import GainBirths, frames_until_search, search_window

USUAL_CONCENTRATION = 17.0  # about what batch fits calibrate to, for recorded spectra of unit sum
NOTABLE = 1.0  # nats above the usual misfit; a run with no such frame could hardly pay for a state


class SpectralBirths(GainBirths):
    """Give birth to a state when a new sound gains enough nats, for streams of spectra with ``divergence="kl"``.

    One sound varies too much, from its attack to its decay, for the default test against noise. Pass an instance as
    ``births=``. With ``concentration="auto"``, a divergence is worth at most what it usually is in recorded sound,
    since a calibration on an opening silence is far too high.

    Examples
    --------
    >>> import numpy as np
    >>> from bregman_seg import OnlineHMM, SpectralBirths
    >>> spectra = np.random.default_rng(0).gamma(20, np.repeat(np.eye(3, 40) + 0.01, 40, axis=0))
    >>> OnlineHMM(8, divergence="kl", births=SpectralBirths()).fit_predict(spectra)[30::40].tolist()
    [0, 1, 2]
    """

    def watch(self, learner: EMLearner, buffer: FilterBuffer, n_frames: int) -> None:
        if not learner.model.emissions.auto:
            return super().watch(learner, buffer, n_frames)
        misfits = note_misfits(learner, buffer, n_frames)
        if buffer.wait is not None:
            return
        searched = buffer.misfits[max(buffer.size - search_window(buffer), 0) : buffer.size]
        if buffer.alarm == np.inf or searched.max() > buffer.alarm:
            buffer.wait = frames_until_search(learner.n_seen)
        elif misfits.max() > buffer.alarm:
            n_quiet = int((misfits > buffer.alarm).argmax())
            buffer.wait = n_quiet + frames_until_search(learner.n_seen + n_quiet)

    def search(self, learner: EMLearner, buffer: FilterBuffer, *, routine: bool) -> bool:
        if routine and learner.model.emissions.auto and buffer.size >= 32:
            buffer.alarm = np.sort(buffer.misfits[buffer.size - 32 : buffer.size])[8] + NOTABLE  # the lower quartile
        return super().search(learner, buffer, routine=routine)

    def _worth(self, emissions: Emissions) -> float:
        if not emissions.auto:
            return emissions.concentration
        return min(emissions.concentration / 2, USUAL_CONCENTRATION / max(emissions.calibration.center.sum(), 1e-300))
