"""
Batch, online and incremental EM
================================

Each algorithm starts from the same means, on frames sampled from a known Markov model, and is scored on frames that it
has not seen. Batch EM must read all 8,000 frames for each step; the online ones read each frame once.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.cluster import kmeans_plusplus

from bregman_seg import BregmanHMM, plot

N_FRAMES = 8000


def true_model(divergence, n_states, n_features, rng):
    if divergence == "kl":
        means = rng.dirichlet(np.full(n_features, 5.0), n_states)
    else:
        means = rng.normal(scale=3 / np.sqrt(n_features), size=(n_states, n_features))
    transmat = 0.9 * np.eye(n_states) + 0.1 * rng.dirichlet(np.ones(n_states), n_states)
    return BregmanHMM.from_parameters(means=means, transmat=transmat, divergence=divergence, random_state=rng)


def learning_curves(truth):
    """Return each algorithm's held-out score, less that of the true model, against the frames that it has read."""
    X, held_out = truth.sample(N_FRAMES)[0], truth.sample(2000)[0]
    seeds = kmeans_plusplus(X[:1000], truth.n_states, random_state=0)[0] + 0.5 * (truth.divergence == "kl")
    start, best = {"means": seeds, "divergence": truth.divergence}, truth.score(held_out)

    batch = BregmanHMM.from_parameters(**start, warm_start=True, max_iter=1, tol=0)
    curves = {"batch": (N_FRAMES * np.arange(1, 11), [batch.fit(X).score(held_out) - best for _ in range(10)])}
    ends = np.geomspace(100, N_FRAMES, 12).astype(int)
    for algorithm in ("block", "smoothing", "incremental"):
        model = BregmanHMM.from_parameters(**start, algorithm=algorithm)
        curves[algorithm] = ends, [model.partial_fit(chunk).score(held_out) - best for chunk in np.split(X, ends[:-1])]
    return curves


fig, axes = plt.subplots(3, 2, figsize=(9, 8), sharex=True, layout="constrained")
for row, (n_states, n_features) in zip(axes, [(4, 5), (20, 5), (20, 100)], strict=True):
    for ax, divergence in zip(row, ["squared_euclidean", "kl"], strict=True):
        truth = true_model(divergence, n_states, n_features, np.random.RandomState(0))
        plot.plot_learning_curves(learning_curves(truth), ax=ax)
        ax.axhline(0, color="black", linewidth=0.8)
        ax.get_legend().set_visible(ax is axes[0, 1])
        ax.set(xscale="log", xlabel="", ylabel="")
        ax.set_title(f"{divergence}, {n_states} states, {n_features} features", fontsize="medium")
fig.supxlabel("frames read")
fig.supylabel("held-out score less the true model's (nats per frame)")
plt.show()
