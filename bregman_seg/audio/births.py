"""The birth policy for spectra."""

from bregman_seg.emissions import Emissions
from bregman_seg.learning.online.gain_births import GainBirths

USUAL_CONCENTRATION = 17.0  # about what batch fits calibrate to, for recorded spectra of unit sum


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

    def _worth(self, emissions: Emissions) -> float:
        usual = USUAL_CONCENTRATION / max(emissions.calibration.center.sum(), 1e-300)
        return min(super()._worth(emissions), usual) if emissions.auto else emissions.concentration
