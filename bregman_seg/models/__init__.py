"""The estimators: parameters, validation and fitted attributes."""

from bregman_seg.models.hmm import BregmanHMM, OnlineHMM
from bregman_seg.models.hsmm import BregmanHSMM, OnlineHSMM
from bregman_seg.models.kmeans import BregmanKMeans
from bregman_seg.models.mixture import BregmanMixture
from bregman_seg.models.sticky import StickyKMeans

__all__ = ["BregmanHMM", "BregmanHSMM", "BregmanKMeans", "BregmanMixture", "OnlineHMM", "OnlineHSMM", "StickyKMeans"]
