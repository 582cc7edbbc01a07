"""The estimators: parameters, validation and fitted attributes."""

from bregman_seg.models.hmm import BregmanHMM, OnlineHMM
from bregman_seg.models.hsmm import BregmanHSMM, OnlineHSMM
from bregman_seg.models.mixture import BregmanMixture

__all__ = ["BregmanHMM", "BregmanHSMM", "BregmanMixture", "OnlineHMM", "OnlineHSMM"]
