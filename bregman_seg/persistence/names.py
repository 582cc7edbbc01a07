"""The only classes that a model file can hold. A file knows each by its public name."""

from sklearn.pipeline import Pipeline

import bregman_seg

NAMES = (
    "BregmanChangeDetector",
    "BregmanHMM",
    "BregmanHSMM",
    "BregmanKMeans",
    "BregmanMixture",
    "DelayEmbedding",
    "Empirical",
    "Framewise",
    "Geometric",
    "ICASurprise",
    "ICASurpriseOnset",
    "NegativeBinomial",
    "OnlineHMM",
    "OnlineHSMM",
    "Pipeline",
    "Poisson",
    "STFT",
    "SegmentStart",
    "Segmenter",
    "SharedTemplates",
    "SpectralBirths",
    "SpectrumNormalizer",
    "StickyKMeans",
    "StreamingPipeline",
)


def class_named(name: str) -> type:
    """Return the class that a file calls `name`."""
    if name not in NAMES:
        raise ValueError(f"it names the unknown class {name!r}")
    return Pipeline if name == "Pipeline" else getattr(bregman_seg, name)


def is_listed(cls: type) -> bool:
    """Whether a file can hold exactly this class. It cannot hold a subclass, whose code would be lost."""
    return cls.__name__ in NAMES and class_named(cls.__name__) is cls
