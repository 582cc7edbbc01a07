"""Transformers from audio to frames, and from frames to frames; each works on files and on streams."""

from .embedding import DelayEmbedding
from .normalizer import SpectrumNormalizer
from .stft import STFT

__all__ = ["STFT", "DelayEmbedding", "SpectrumNormalizer"]
