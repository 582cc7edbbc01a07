"""
k-means, HMM and HSMM on a fast violin line
===========================================

Notes of 0.16 s leave few frames to judge by. As in the paper, the models have 10 states and start from a uniform
spectrum plus noise, and the semi-Markov durations are fixed to ``NegativeBinomial(5, 0.2)``, about 20 frames.
"""

import matplotlib.pyplot as plt

import bregman_seg as bs
from bregman_seg import metrics, plot
from bregman_seg.datasets import make_violin

samples, sr, truth, _ = make_violin(noise=0.1)
stft = bs.STFT(512, 176, sr=sr, fmax=6000)
spectra = bs.SpectrumNormalizer().fit_transform(stft.transform(samples))
times = stft.frame_times(len(spectra))

shared = {"divergence": "kl", "init": "uniform", "random_state": 0}
models = {
    "k-means": bs.BregmanKMeans(10, **shared),
    "HMM": bs.BregmanHMM(10, **shared),
    "HSMM": bs.BregmanHSMM(10, duration=bs.NegativeBinomial(5, 0.2), fixed=["durations"], **shared),
}

phrase = (0, 4.5)
fig, axes = plt.subplots(4, figsize=(9, 6), sharex=True, height_ratios=[3, 1, 1, 1], layout="constrained")
plot.plot_segments(truth, samples, sr=sr, span=phrase, legend=False, ax=axes[0])
axes[0].set_title(f"What was played: {len(truth)} segments, of which the first half is shown", loc="left")
for ax, (name, model) in zip(axes[1:], models.items(), strict=True):
    found = bs.Segmentation.from_frames(model.fit_predict(spectra), times, centered=True)
    plot.plot_segments(found, span=phrase, legend=False, ax=ax)
    ax.set_title(f"{name}: {len(found)} segments, AMI {metrics.ami(truth, found):.2f}", loc="left")
for ax in axes:
    ax.label_outer()

# %%
# Each state's duration law, over the lengths of its segments. A Markov chain's law is geometric, and cannot be as
# narrow as these notes are. A semi-Markov chain that is left to learn its laws can.

learned = bs.BregmanHSMM(10, divergence="kl", random_state=0).fit(spectra)
fig, axes = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
for ax, (name, model) in zip(axes, {"HMM": models["HMM"], "HSMM, learned laws": learned}.items(), strict=True):
    plot.plot_durations(model, model.labels_, hop_seconds=stft.hop_length / sr, ax=ax)
    ax.set_title(name)
plt.show()
