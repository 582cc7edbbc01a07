"""scikit-learn pipelines that take lists of sequences, and streams."""

from .framewise import Framewise
from .streaming import StreamingPipeline
from .transformer import SequenceTransformer

__all__ = ["Framewise", "SequenceTransformer", "StreamingPipeline"]
