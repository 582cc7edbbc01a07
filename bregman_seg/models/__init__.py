"""The estimators: parameters, validation and fitted attributes."""

from bregman_seg.models.change_detector import BregmanChangeDetector
from bregman_seg.models.hmm import BregmanHMM, OnlineHMM
from bregman_seg.models.hsmm import BregmanHSMM, OnlineHSMM
from bregman_seg.models.kmeans import BregmanKMeans
from bregman_seg.models.mixture import BregmanMixture
from bregman_seg.models.sticky import StickyKMeans

__all__ = [
    "BregmanChangeDetector",
    "BregmanHMM",
    "BregmanHSMM",
    "BregmanKMeans",
    "BregmanMixture",
    "OnlineHMM",
    "OnlineHSMM",
    "StickyKMeans",
]
