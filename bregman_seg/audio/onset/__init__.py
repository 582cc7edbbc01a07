"""Onsets as moments of surprise, after Abdallah and Plumbley (2003)."""

from bregman_seg.audio.onset.detector import Detection, ICASurpriseOnset
from bregman_seg.audio.onset.frames import MODEL_RATE
from bregman_seg.audio.onset.surprise import ICASurprise

__all__ = ["MODEL_RATE", "Detection", "ICASurprise", "ICASurpriseOnset"]
