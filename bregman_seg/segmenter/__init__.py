"""The tuned audio pipeline as one estimator."""

from .estimator import Segmenter

__all__ = ["Segmenter"]
