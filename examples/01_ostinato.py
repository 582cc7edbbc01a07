"""
k-means, HMM and HSMM on an ostinato
====================================

Three models with the same divergence label a bar of piano notes, played twice over noise. k-means judges each frame
alone, so its labels flicker where a note fades. The chains pay for each change, and find every note once.
"""

import matplotlib.pyplot as plt

from bregman_seg import STFT, BregmanHMM, BregmanHSMM, BregmanKMeans, Segmentation, SpectrumNormalizer, metrics, plot
from bregman_seg.datasets import make_ostinato

samples, sr, truth, _ = make_ostinato(noise=0.08)
stft = STFT(512, 256, sr=sr, fmax=5000)
spectra = SpectrumNormalizer().fit_transform(stft.transform(samples))
times = stft.frame_times(len(spectra))

models = {"k-means": BregmanKMeans, "HMM": BregmanHMM, "HSMM": BregmanHSMM}
models = {name: cls(8, divergence="kl", random_state=0).fit(spectra) for name, cls in models.items()}

fig, axes = plt.subplots(4, figsize=(9, 6), sharex=True, height_ratios=[3, 1, 1, 1], layout="constrained")
plot.plot_segments(truth, samples, sr=sr, legend=False, ax=axes[0])
axes[0].set_title(f"What was played: {len(truth)} segments", loc="left")
for ax, (name, model) in zip(axes[1:], models.items(), strict=True):
    found = Segmentation.from_frames(model.labels_, times, centered=True)
    plot.plot_segments(found, legend=False, ax=ax)
    ax.set_title(f"{name}: {len(found)} segments, AMI {metrics.ami(truth, found):.2f}", loc="left")
for ax in axes:
    ax.label_outer()

# %%
# What the semi-Markov model learned: a spectrum for each note, and the order of the bar.

fig, (left, right) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
plot.plot_state_spectra(models["HSMM"], stft.frequencies(), ax=left)
plot.plot_transitions(models["HSMM"], ax=right)
plt.show()
