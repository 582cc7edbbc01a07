"""Slow and obvious versions of the algorithms, and data to try them on."""

from itertools import groupby, product
from typing import NamedTuple

import numpy as np

DIVERGENCES = ["squared_euclidean", "kl", "poisson", "itakura_saito", "bernoulli", "gaussian_diag", "gaussian_full"]


logsumexp = np.logaddexp.reduce


def log(x):
    with np.errstate(divide="ignore"):
        return np.log(x)


def make_states(n_frames, n_states, rng, shortest=15, longest=40):
    n_segments = n_frames // shortest + 1
    labels = np.cumsum(rng.integers(1, n_states, n_segments)) % n_states
    return np.repeat(labels, rng.integers(shortest, longest, n_segments))[:n_frames]


def make_frames(divergence, n_frames=600, n_states=3, seed=0, states=None):
    """Well-separated states with six features, each from its divergence's own distribution."""
    rng = np.random.default_rng(seed)
    states = make_states(n_frames, n_states, rng) if states is None else states
    shapes = (0.1 + np.eye(6))[states]
    if divergence == "kl":
        return rng.multinomial(60, shapes / 1.6).astype(float), states
    if divergence == "poisson":
        return rng.poisson(40 * shapes).astype(float), states
    if divergence == "itakura_saito":
        return rng.gamma(20, shapes), states
    if divergence == "bernoulli":
        return (rng.random((len(states), 36)) < np.tile(shapes * 0.95 - 0.07, 6)).astype(float), states
    return rng.normal(6 * shapes), states


def enumerate_paths(scores, startprob, transmat, pmfs=None):
    """Every path and its joint log-probability. With `pmfs` a path is a run of segments, the last one censored."""
    paths = np.array(list(product(range(len(startprob)), repeat=len(scores))))
    joint = scores[np.arange(len(scores)), paths].sum(axis=1) + log(startprob)[paths[:, 0]]
    if pmfs is None:
        return paths, joint + log(transmat)[paths[:, :-1], paths[:, 1:]].sum(axis=1)
    for index, path in enumerate(paths):
        runs = [(state, len(list(run))) for state, run in groupby(path)]
        for (state, length), (following, _) in zip(runs, runs[1:], strict=False):  # noqa: RUF007
            joint[index] += log(pmfs[state][length - 1]) + log(transmat[state, following])
        joint[index] += log(pmfs[runs[-1][0]][runs[-1][1] - 1 :].sum())
    return paths, joint


class Expanded(NamedTuple):
    """A semi-Markov chain as a Markov chain over (state, age), with its exits and stays apart."""

    states: np.ndarray
    ages: np.ndarray
    start: np.ndarray
    exits: np.ndarray
    stays: np.ndarray

    @classmethod
    def of(cls, startprob, transmat, hazards):
        states = np.concatenate([np.full(len(row), k) for k, row in enumerate(hazards)])
        ages = np.concatenate([np.arange(len(row)) for row in hazards])
        exits, stays = np.zeros((2, len(states), len(states)))
        for cell, (k, age) in enumerate(zip(states, ages, strict=True)):
            exits[cell, ages == 0] = hazards[k][age] * transmat[k]
            stays[cell, cell + (age + 1 < len(hazards[k]))] = 1 - hazards[k][age]
        return cls(states, ages, startprob[states] * (ages == 0), exits, stays)

    @property
    def member(self):
        return np.eye(self.states.max() + 1)[self.states]

    def by_age(self, values):
        table = np.zeros((self.states.max() + 1, self.ages.max() + 1))
        table[self.states, self.ages] = values
        return table

    def counts(self, exits, stays):
        """Transitions, and exits and stays by age, from the expected use of each arc."""
        durations = np.array([self.by_age(exits.sum(axis=1)), self.by_age(stays.sum(axis=1))])
        return self.member.T @ exits @ self.member, durations


class Smoothed(NamedTuple):
    evidence: np.ndarray
    filtered: np.ndarray
    posteriors: np.ndarray
    transitions: np.ndarray
    durations: np.ndarray


def forward_backward(scores, chain, weights=None):
    """The textbook recursions in logs. Leaving frame t counts weights[t] times."""
    scores, arcs = scores[:, chain.states], log(chain.exits + chain.stays)
    weights = np.ones(len(scores)) if weights is None else weights
    alpha, beta, evidence = np.zeros(scores.shape), np.zeros(scores.shape), np.zeros(len(scores))
    for t in range(len(scores)):
        alpha[t] = scores[t] + (logsumexp(alpha[t - 1][:, None] + arcs, axis=0) if t else log(chain.start))
        evidence[t] = logsumexp(alpha[t])
        alpha[t] -= evidence[t]
    exits, stays = np.zeros((2, *arcs.shape))
    for t in range(len(scores) - 2, -1, -1):
        ahead = scores[t + 1] + beta[t + 1] - evidence[t + 1]
        beta[t] = logsumexp(arcs + ahead, axis=1)
        exits += weights[t] * np.exp(alpha[t][:, None] + log(chain.exits) + ahead)
        stays += weights[t] * np.exp(alpha[t][:, None] + log(chain.stays) + ahead)
    return Smoothed(
        evidence, np.exp(alpha) @ chain.member, np.exp(alpha + beta) @ chain.member, *chain.counts(exits, stays)
    )


def best_score(scores, chain, path=None):
    """The joint log-probability of the best run of cells, among those that show `path` if one is given."""
    scores, arcs = scores[:, chain.states], log(np.maximum(chain.exits, chain.stays))
    if path is not None:
        scores = np.where(chain.states == path[:, None], scores, -np.inf)
    best = log(chain.start) + scores[0]
    for row in scores[1:]:
        best = (best[:, None] + arcs).max(axis=0) + row
    return best.max()


def forward_smoothing(scores, X, chain, steps):
    """Cappé's recursion. Returns the averages of each state's [x, 1], the transitions, and the exits and stays."""
    n, frames = len(chain.states), np.c_[X, np.ones(len(X))]
    density = np.exp(scores - scores.max(axis=1, keepdims=True))[:, chain.states]
    phi = chain.start * density[0] / (chain.start @ density[0])
    emitted = chain.member[:, :, None] * frames[0]
    used = np.zeros((n, 2, n, n))
    for t in range(1, len(X)):
        flows = phi[:, None] * np.array([chain.exits, chain.stays])
        predicted = flows.sum(axis=(0, 1))
        flows /= np.maximum(predicted, 1e-300)
        back = flows.sum(axis=0)
        emitted = (1 - steps[t]) * np.einsum("uv,ukp->vkp", back, emitted) + steps[t] * chain.member[
            :, :, None
        ] * frames[t]
        used = (1 - steps[t]) * np.einsum("uv,ueij->veij", back, used) + steps[t] * np.einsum(
            "euv,vw->veuw", flows, np.eye(n)
        )
        phi = predicted * density[t] / (predicted @ density[t])
    return np.tensordot(phi, emitted, 1), *chain.counts(*np.tensordot(phi, used, 1))


def incremental(scores, X, chain, steps):
    """The slides' bound for chains, with the results of `forward_smoothing`."""
    frames = np.c_[X, np.ones(len(X))]
    density = np.exp(scores - scores.max(axis=1, keepdims=True))[:, chain.states]
    phi = chain.start * density[0] / (chain.start @ density[0])
    emitted, used = np.outer(phi @ chain.member, frames[0]), np.zeros((2, len(phi), len(phi)))
    for t in range(1, len(X)):
        q = np.array([chain.exits, chain.stays]) * density[t]
        flows = phi[:, None] * q / q.sum(axis=(0, 2), keepdims=True)
        phi = flows.sum(axis=(0, 1))
        emitted += steps[t] * (np.outer(phi @ chain.member, frames[t]) - emitted)
        used += steps[t] * (flows - used)
    return emitted, *chain.counts(*used)


def block(scores, X, chain, steps, future):
    """Fixed-lag smoothing of all but the last `future` frames, with the results of `forward_smoothing`."""
    n = len(X) - future
    weights = np.r_[[steps[t] * np.prod(1 - steps[t + 1 : n]) for t in range(n)], np.zeros(future)]
    smoothed = forward_backward(scores, chain, weights)
    return (smoothed.posteriors.T * weights) @ np.c_[X, np.ones(len(X))], smoothed.transitions, smoothed.durations
