"""Onsets as moments of surprise, after Abdallah and Plumbley (2003)."""

from .detector import Detection, ICASurpriseOnset
from .frames import MODEL_RATE
from .surprise import ICASurprise

__all__ = ["MODEL_RATE", "Detection", "ICASurprise", "ICASurpriseOnset"]
