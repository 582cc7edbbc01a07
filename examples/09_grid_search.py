"""
Tuning with GridSearchCV
========================

Folds are made of whole recordings. A scorer compares the labels with references, so it can judge what a likelihood
cannot: the window, which changes the features, and the divergence.
"""

import matplotlib.pyplot as plt
import pandas as pd
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from bregman_seg import STFT, BregmanHMM, SpectrumNormalizer, metrics
from bregman_seg.datasets import make_violin

takes = [make_violin(sr=8000, n_repeats=1, noise=0.05, random_state=seed) for seed in range(4)]
pipeline = make_pipeline(STFT(hop_length=128, sr=8000), SpectrumNormalizer(), BregmanHMM(10, n_init=2, random_state=0))
grid = {
    "stft__n_fft": [32, 128, 512, 2048],
    "bregmanhmm__divergence": ["kl", "itakura_saito", "squared_euclidean"],
}
search = GridSearchCV(pipeline, grid, scoring=metrics.ami_scorer, cv=2)
search.fit([take.samples for take in takes], [take.segmentation for take in takes])
print(search.best_params_)

results = pd.DataFrame(search.cv_results_["params"]).assign(ami=search.cv_results_["mean_test_score"])
fig, ax = plt.subplots(figsize=(7, 4), layout="constrained")
for divergence, rows in results.groupby("bregmanhmm__divergence"):
    ax.plot(rows["stft__n_fft"].astype(str), rows["ami"], marker="o", label=divergence)
ax.set(xlabel="window (samples at 8 kHz)", ylabel="held-out AMI")
ax.legend()
plt.show()
