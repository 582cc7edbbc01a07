"""What the user's parameters say about a model, before any data: its structure, priors and given values."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bregman_seg.chains.base import Chain, ChainSpec
from bregman_seg.emissions import Calibration, Emissions, Family, emissions_class
from bregman_seg.emissions.base import Given
from bregman_seg.emissions.missing import fill_missing
from bregman_seg.learning.model import Model


@dataclass(frozen=True, eq=False)
class Specification:
    """Checked parameters. Given arrays have a row for each hidden state; None means that the data decide."""

    family: Family
    chain: ChainSpec
    concentration: float | None = None
    prior_strength: float = 0.0
    reg_covar: float | None = None
    allow_missing: bool = False
    means: np.ndarray | None = None
    covariances: np.ndarray | None = None

    @property
    def n_labels(self) -> int:
        """How many labels there are."""
        return self.chain.topology.n_labels

    @property
    def labels(self) -> np.ndarray:
        """Each hidden state's label."""
        return self.chain.topology.labels

    @property
    def background(self) -> int | None:
        """The label that stands between any two others, if there is one."""
        return self.chain.topology.background

    @property
    def is_numbered(self) -> bool:
        """Whether a parameter tells the labels apart, so that their numbers are the user's."""
        return self.chain.is_numbered or bool(self.given)

    @property
    def given(self) -> frozenset[str]:
        """The names of the emission parameters that the user gave."""
        return frozenset(name for name in ("means", "covariances") if getattr(self, name) is not None)

    @property
    def has_emissions(self) -> bool:
        """Whether the user gave all that the emissions need."""
        return self.means is not None and not (
            emissions_class(self.family).covariance_ndim and self.covariances is None
        )

    @property
    def is_complete(self) -> bool:
        """Whether the user gave a whole model to start from, so that no sample of the data is needed for one."""
        return self.has_emissions and self.chain.is_complete

    def with_chain(self, **changes: Any) -> "Specification":
        """Return the specification with other fields of the chain's."""
        return replace(self, chain=replace(self.chain, **changes))

    def with_topology(self, **changes: Any) -> "Specification":
        """Return the specification with other fields of the topology, such as `n_labels`."""
        return self.with_chain(topology=replace(self.chain.topology, **changes))

    def calibrate(self, X: np.ndarray) -> Calibration:
        """Measure the scales of a float64 sample, which may hold NaN."""
        return emissions_class(self.family).calibrate(self.family, fill_missing(X), sequential=self.chain.sequential)

    def guess_calibration(self, first: np.ndarray | None = None) -> Calibration:
        """Return the scales that the given parameters and a stream's first frame suggest."""
        frames = self.means if first is None else fill_missing(first)
        assert frames is not None
        given = Given(self.means, self.covariances, self.concentration)
        return emissions_class(self.family).guess_calibration(self.family, frames, given)

    def emissions(self, calibration: Calibration) -> Emissions:
        """Return the given emissions, with placeholders at the centre of the data for what is not given."""
        blank = emissions_class(self.family)(
            self.family,
            calibration,
            np.tile(calibration.center, (len(self.labels), 1)),
            auto=self.concentration is None,
            prior_strength=self.prior_strength,
            reg_covar=self.reg_covar,
            allow_missing=self.allow_missing,
        ).with_defaults()
        given = {name: getattr(self, name) for name in self.given}
        return replace(blank, concentration=self.concentration or blank.concentration, **given)

    def model(self, emissions: Emissions, chain: Chain | None = None) -> Model:
        """Return the model with this structure. The chain is by default the given or the even one."""
        return Model(emissions, chain or self.chain.build(self.prior_strength), self.labels, self.background)
