"""The only classes that a model file can hold.

A key is what the file says, and never changes. When a class moves or is renamed, only its address here does.
"""

from pkgutil import resolve_name

_PUBLIC = (
    "BregmanChangeDetector",
    "BregmanHMM",
    "BregmanHSMM",
    "BregmanKMeans",
    "BregmanMixture",
    "DelayEmbedding",
    "Empirical",
    "Event",
    "Framewise",
    "Geometric",
    "ICASurprise",
    "ICASurpriseOnset",
    "NegativeBinomial",
    "OnlineHMM",
    "OnlineHSMM",
    "Poisson",
    "STFT",
    "Segmentation",
    "Segmenter",
    "SpectrumNormalizer",
    "StickyKMeans",
    "StreamingPipeline",
)
ADDRESSES = {name: f"bregman_seg:{name}" for name in _PUBLIC} | {
    "Pipeline": "sklearn.pipeline:Pipeline",
    "bernoulli": "bregman_seg.emissions:Bernoulli",
    "gaussian_diag": "bregman_seg.emissions:GaussianDiag",
    "gaussian_full": "bregman_seg.emissions:GaussianFull",
    "itakura_saito": "bregman_seg.emissions:ItakuraSaito",
    "kl": "bregman_seg.emissions:KullbackLeibler",
    "poisson": "bregman_seg.emissions:GeneralisedKL",
    "squared_euclidean": "bregman_seg.emissions:SquaredEuclidean",
    "calibration": "bregman_seg.emissions:Calibration",
    "emissions": "bregman_seg.emissions:Emissions",
    "moments": "bregman_seg.emissions:Moments",
    "blueprint": "bregman_seg.learning.specification:Blueprint",
    "centres": "bregman_seg.learning.hard.centres:Centres",
    "criterion": "bregman_seg.models.change_detector:Criterion",
    "counts": "bregman_seg.chains.chain:Counts",
    "independent": "bregman_seg.chains.chain:Independent",
    "markov": "bregman_seg.chains.chain:Markov",
    "semi_markov": "bregman_seg.chains.chain:SemiMarkov",
    "learner": "bregman_seg.learning.online.learner:Learner",
    "model": "bregman_seg.learning.model:Model",
    "statistics": "bregman_seg.learning.model:Statistics",
}


def class_named(name: str) -> type:
    """Return the class that a file calls `name`."""
    if name not in ADDRESSES:
        raise ValueError(f"it names the unknown class {name!r}")
    return resolve_name(ADDRESSES[name])


def name_of(cls: type) -> str | None:
    """Return what a file calls exactly this class. A subclass has no name, since its code would be lost."""
    homonyms = (name for name, address in ADDRESSES.items() if address.endswith(f":{cls.__name__}"))
    return next((name for name in homonyms if class_named(name) is cls), None)
