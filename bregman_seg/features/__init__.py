"""Transformers from audio to frames, and from frames to frames; each works on files and on streams."""

from bregman_seg.features.embedding import DelayEmbedding
from bregman_seg.features.normalizer import SpectrumNormalizer
from bregman_seg.features.stft import STFT

__all__ = ["STFT", "DelayEmbedding", "SpectrumNormalizer"]
