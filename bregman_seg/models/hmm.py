"""Hidden Markov models, batch and online."""

from typing import Any

from bregman_seg.models.chain import ChainModel
from bregman_seg.models.em import OnePassMixin


class BregmanHMM(ChainModel):
    """A hidden Markov model with Bregman emissions: segments of geometric length.

    `fit` is batch EM, and `partial_fit` carries on from it.

    Parameters
    ----------
    n_states : int or "auto", default=2
        Number of labels. ``"auto"`` chooses it from the data.
    divergence : str or Divergence, default="squared_euclidean"
        ``"squared_euclidean"``, ``"kl"``, ``"poisson"``, ``"itakura_saito"``, ``"bernoulli"``, ``"gaussian_diag"``,
        ``"gaussian_full"``, or your own.
    concentration : float or "auto", default="auto"
        Emissions are ``exp(-concentration * divergence)``. ``"auto"`` is 1 for the Gaussians, Bernoulli and counts, the
        most likely value for squared Euclidean, and is calibrated from the data for spectra.
    n_substates : int, default=1
        Hidden states that each label runs through in order, such as attack, body and decay. The fitted arrays then have
        a row for each hidden state, and ``state_labels_`` says whose it is.
    background : bool or "auto", default=False
        Whether one of the labels, ``background_state_``, stands between any two others. ``"auto"`` lets a batch
        fit decide, and implies ``init="segments"``.
    topology : str or bool array of shape (n_states, n_states), default="full"
        ``"full"``, ``"left_to_right"``, ``"cyclic"``, or which label may follow which. ``"auto"`` lets a batch fit
        choose between the full and the cyclic one, and implies ``init="segments"``.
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
    init : {"k-means++", "random", "uniform", "segments"}, default="k-means++"
        How batch EM starts: from Bregman k-means, from random frames, or from a uniform spectrum plus noise.
        ``"segments"`` cuts the frames where they change and groups the pieces. It suits audio, needs no restarts, and
        gives way to k-means where a parameter numbers the states.
    n_init : int, default=4
        Restarts; the one with the highest objective is kept.
    max_iter : int, default=100
        The most EM iterations of each restart.
    tol : float, default=1e-4
        EM stops when the objective per frame changes by less; 0 runs all `max_iter`.
    means_init : array of shape (n_states, n_features), optional
        Means to start from. A stream then has all its states from the first frame.
    covariances_init : array of shape (n_states, n_features) or (n_states, n_features, n_features), optional
        Variances or covariances to start from.
    startprob_init : array of shape (n_states,), optional
        Probabilities of the first state to start from. Zeros stay zero.
    transmat_init : array of shape (n_states, n_states), optional
        Transitions to start from. Zeros stay zero, and a state with no successor never ends.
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
    state_names_ : ndarray of str
        Each label's name, if ``known_states`` gave names.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.repeat([0.0, 5.0, 0.0], 20)[:, None] + np.random.default_rng(0).normal(size=(60, 1)) / 4
    >>> BregmanHMM(2, random_state=0).fit(X).predict(X)[::10]
    array([0, 0, 1, 1, 0, 0])
    """

    _kind = "markov"

    def __init__(
        self,
        n_states: int | str = 2,
        *,
        divergence: Any = "squared_euclidean",
        concentration: float | str = "auto",
        n_substates: int = 1,
        background: bool | str = False,
        topology: Any = "full",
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
        startprob_init: Any = None,
        transmat_init: Any = None,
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
        self.n_states = n_states
        self.divergence = divergence
        self.concentration = concentration
        self.n_substates = n_substates
        self.background = background
        self.topology = topology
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
        self.startprob_init = startprob_init
        self.transmat_init = transmat_init
        self.algorithm = algorithm
        self.step_exponent = step_exponent
        self.burn_in = burn_in
        self.update_interval = update_interval
        self.memory = memory
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose


class OnlineHMM(OnePassMixin, ChainModel):
    """:class:`BregmanHMM` for a cold start: `fit` is one causal pass of online EM.

    States are born when frames fit none, up to `n_states`, and a label keeps its meaning. ``labels_`` is what was said
    at the time. The parameters are those of :class:`BregmanHMM`, less the ones of batch EM.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.repeat([0.0, 5.0, 0.0], 20)[:, None] + np.random.default_rng(0).normal(size=(60, 1)) / 4
    >>> model = OnlineHMM(5).fit(X)
    >>> model.labels_[5::10], model.n_states_
    (array([0, 0, 1, 1, 0, 0]), 2)
    """

    _kind = "markov"

    def __init__(
        self,
        n_states: int | str = 2,
        *,
        divergence: Any = "squared_euclidean",
        concentration: float | str = "auto",
        n_substates: int = 1,
        background: bool | str = False,
        topology: Any = "full",
        allow_missing: bool = False,
        prior_strength: float = 0.1,
        reg_covar: float | str = "auto",
        fixed: Any = (),
        means_init: Any = None,
        covariances_init: Any = None,
        startprob_init: Any = None,
        transmat_init: Any = None,
        algorithm: str = "block",
        step_exponent: float = 0.85,
        burn_in: int | str = "auto",
        update_interval: int | str = "auto",
        memory: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_states = n_states
        self.divergence = divergence
        self.concentration = concentration
        self.n_substates = n_substates
        self.background = background
        self.topology = topology
        self.allow_missing = allow_missing
        self.prior_strength = prior_strength
        self.reg_covar = reg_covar
        self.fixed = fixed
        self.means_init = means_init
        self.covariances_init = covariances_init
        self.startprob_init = startprob_init
        self.transmat_init = transmat_init
        self.algorithm = algorithm
        self.step_exponent = step_exponent
        self.burn_in = burn_in
        self.update_interval = update_interval
        self.memory = memory
        self.n_jobs = n_jobs
        self.random_state = random_state
