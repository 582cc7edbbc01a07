"""Emission families: what a frame costs under a state."""

from typing import Any

from bregman_seg.emissions.base import Divergence
from bregman_seg.emissions.bernoulli import Bernoulli
from bregman_seg.emissions.emissions import Calibration, Emissions
from bregman_seg.emissions.family import Family
from bregman_seg.emissions.gaussian_diag import GaussianDiag
from bregman_seg.emissions.gaussian_full import GaussianFull
from bregman_seg.emissions.itakura_saito import ItakuraSaito
from bregman_seg.emissions.kl import KullbackLeibler
from bregman_seg.emissions.moments import Moments
from bregman_seg.emissions.poisson import GeneralisedKL
from bregman_seg.emissions.squared_euclidean import SquaredEuclidean
from bregman_seg.parameters import check_option

__all__ = ["FAMILIES", "Calibration", "Divergence", "Emissions", "Family", "Moments", "get_divergence", "get_family"]

FAMILIES: dict[str | None, type[Family]] = {
    family.name: family
    for family in (
        SquaredEuclidean,
        KullbackLeibler,
        GeneralisedKL,
        ItakuraSaito,
        Bernoulli,
        GaussianDiag,
        GaussianFull,
    )
}


def get_family(divergence: Any) -> Family:
    """Return the family that the `divergence` parameter names."""
    if isinstance(divergence, Family):
        return divergence
    if not isinstance(divergence, str):
        raise TypeError(f"divergence must be a name or an instance of a Divergence subclass, got {divergence!r}.")
    return FAMILIES[check_option(divergence, "divergence", FAMILIES)]()


def get_divergence(divergence: Any) -> Divergence:
    """Return the Bregman divergence that the `divergence` parameter names."""
    family = get_family(divergence)
    if not isinstance(family, Divergence):
        raise ValueError(f"divergence={divergence!r} learns covariances, which only the probabilistic models have.")
    return family
