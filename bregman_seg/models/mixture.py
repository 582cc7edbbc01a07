"""The mixture model."""

from typing import Any, Self

import numpy as np

from bregman_seg.models.em import EMModel


class BregmanMixture(EMModel):
    """Soft clustering: each frame draws its component independently, and emits by a Bregman divergence.

    Parameters
    ----------
    n_components : int, default=2
        Number of components.
    divergence : str or Divergence, default="squared_euclidean"
        ``"squared_euclidean"``, ``"kl"``, ``"poisson"``, ``"itakura_saito"``, ``"bernoulli"``, ``"gaussian_diag"``,
        ``"gaussian_full"``, or your own.
    concentration : float or "auto", default="auto"
        Emissions are ``exp(-concentration * divergence)``. ``"auto"`` is 1 for the Gaussians, Bernoulli and counts, the
        most likely value for squared Euclidean, and is calibrated from the data for spectra.
    allow_missing : bool, default=False
        Whether NaN is unobserved: entry by entry where the divergence is a sum over features, else the whole frame.
    prior_strength : float, default=0.1
        Pseudo-frames that keep an unvisited state or an empty bin from giving NaN. 0, with ``reg_covar=0``, is exact
        maximum likelihood.
    reg_covar : float or "auto", default="auto"
        Added to each variance. ``"auto"`` is a floor instead, a millionth of each column's noise variance.
    fixed : list of str, default=()
        Parameters that learning leaves as they start: any of ``"startprob"`` (``"weights"``), ``"transmat"``,
        ``"means"``, ``"covariances"``, ``"durations"`` and ``"duration_shapes"`` (all of a law but its mean).
    init : {"k-means++", "random", "uniform"}, default="k-means++"
        How batch EM starts: from Bregman k-means, from random frames, or from a uniform spectrum plus noise.
    n_init : int, default=4
        Restarts; the one with the highest objective is kept.
    max_iter : int, default=100
        The most EM iterations of each restart.
    tol : float, default=1e-4
        EM stops when the objective per frame changes by less; 0 runs all `max_iter`.
    means_init : array of shape (n_components, n_features), optional
        Means to start from. A stream then has all its states from the first frame.
    covariances_init : array of shape (n_components, n_features) or (n_components, n_features, n_features), optional
        Variances or covariances to start from.
    weights_init : array of shape (n_components,), optional
        Weights to start from.
    algorithm : {"block", "smoothing", "incremental"}, default="block"
        The online E-step. ``"smoothing"`` is exact and costly; ``"incremental"`` is biased where states overlap.
    step_exponent : float, default=0.85
        Frame t enters the online statistics with step ``t ** -step_exponent``; above 0.5 and at most 1.
    burn_in : int or "auto", default="auto"
        Frames of a stream before its first M-step. ``"auto"`` waits only where given means compete for the frames:
        5 for each pair of states, and at most 100 for each state.
    update_interval : int or "auto", default="auto"
        Frames between online M-steps. ``"auto"`` grows from 4 to 512 with the frames seen.
    memory : float, optional
        Frames that a stream remembers: the step never falls below its inverse, so the model follows a drift.
    warm_start : bool, default=False
        Whether `fit` goes on from the present parameters.
    n_jobs : int, optional
        Workers for restarts and sequences. The result does not depend on it.
    random_state : int or RandomState, optional
        Seeds the starts and `sample`. A stream needs no random numbers.
    verbose : int, default=0
        Above 0, each iteration's objective is printed.

    Attributes
    ----------
    labels_ : ndarray or list of them
        The labels of the frames in the latest `fit` or `partial_fit`.
    lower_bounds_ : ndarray
        The penalised log-likelihood per frame before each batch M-step.
    n_iter_ : int
        Iterations of the restart that was kept.
    converged_ : bool
        Whether it stopped by `tol`.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.repeat([0.0, 5.0, 0.0], 20)[:, None] + np.random.default_rng(0).normal(size=(60, 1)) / 4
    >>> BregmanMixture(2, random_state=0).fit(X).weights_.round(1)
    array([0.7, 0.3])
    """

    _kind = "independent"

    def __init__(
        self,
        n_components: int = 2,
        *,
        divergence: Any = "squared_euclidean",
        concentration: float | str = "auto",
        allow_missing: bool = False,
        prior_strength: float = 0.1,
        reg_covar: float | str = "auto",
        fixed: Any = (),
        init: str = "k-means++",
        n_init: int = 4,
        max_iter: int = 100,
        tol: float = 1e-4,
        means_init: Any = None,
        covariances_init: Any = None,
        weights_init: Any = None,
        algorithm: str = "block",
        step_exponent: float = 0.85,
        burn_in: int | str = "auto",
        update_interval: int | str = "auto",
        memory: float | None = None,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
    ) -> None:
        self.n_components = n_components
        self.divergence = divergence
        self.concentration = concentration
        self.allow_missing = allow_missing
        self.prior_strength = prior_strength
        self.reg_covar = reg_covar
        self.fixed = fixed
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.means_init = means_init
        self.covariances_init = covariances_init
        self.weights_init = weights_init
        self.algorithm = algorithm
        self.step_exponent = step_exponent
        self.burn_in = burn_in
        self.update_interval = update_interval
        self.memory = memory
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    @classmethod
    def from_parameters(
        cls, *, means: Any, weights: Any = None, covariances: Any = None, startprob: Any = None, **params: Any
    ) -> Self:
        """Return a usable model with no fit.

        Parameters
        ----------
        means : array of shape (n_components, n_features)
            Each component's mean.
        weights : array of shape (n_components,), optional
            Equal by default.
        covariances : array, optional
            For the Gaussian divergences.
        startprob : array of shape (n_components,), optional
            The chains' name for `weights`.
        **params
            Other parameters of the estimator.

        Returns
        -------
        BregmanMixture
        """
        given = {
            "means_init": means,
            "covariances_init": covariances,
            "weights_init": startprob if weights is None else weights,
        }
        return cls._from_parameters(**{"n_components": len(means), **given, **params})

    @property
    def weights_(self) -> np.ndarray:
        """Each component's probability."""
        return self._model.chain.startprob.copy()
