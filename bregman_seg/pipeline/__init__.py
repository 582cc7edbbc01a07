"""scikit-learn pipelines that take lists of sequences, and streams."""

from bregman_seg.pipeline.framewise import Framewise
from bregman_seg.pipeline.streaming import StreamingPipeline
from bregman_seg.pipeline.transformer import SequenceTransformer

__all__ = ["Framewise", "SequenceTransformer", "StreamingPipeline"]
