"""
Energy, PCA and ICA surprise
============================

Surprise is minus the log-probability of the newest 10 ms of audio. Under a spherical Gaussian it is energy, and under a
full one it is energy weighted by frequency. The paper's two ICA models make it conditional on the audio just before,
and our default also predicts each source's scale from its past. Green lines are the true onsets.
"""

import matplotlib.pyplot as plt

from bregman_seg import ICASurprise, plot
from bregman_seg.datasets import make_ostinato

samples, sr, _, onsets = make_ostinato(noise=0.003)

fig, axes = plt.subplots(4, figsize=(9, 7), sharex=True, layout="constrained")
for ax, method in zip(axes, ["energy", "pca", "ica", "conditional"], strict=True):
    model = ICASurprise(sr, method=method, frame_length=160, random_state=0).fit(samples)
    surprise = model.transform(samples)
    plot.plot_surprise(surprise, model.frame_times(len(surprise)), reference=onsets, span=(0, 5), ax=ax)
    ax.set_title(f'method="{method}": {model.score(samples):.2f} nats per sample', loc="left")
    ax.label_outer()
plt.show()

# %%
# The figure in each title is the model's ``score``, its mean log-density. As the paper proposes, it compares models
# with no labels: higher is better.
