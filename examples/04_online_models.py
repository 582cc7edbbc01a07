"""
Online HMM against online HSMM
==============================

Both models start with nothing and hear a violin line once. Each label is the one given at the time, with no look
ahead. States are born during the first phrase, so the last one is labelled better.
"""

import matplotlib.pyplot as plt

import bregman_seg as bs
from bregman_seg import metrics, plot
from bregman_seg.datasets import make_violin

samples, sr, truth, _ = make_violin(n_repeats=4, noise=0.03)
stft = bs.STFT(512, 176, sr=sr, n_mels=64, fmax=6000)
spectra = bs.SpectrumNormalizer().stream().push(stft.transform(samples))
times = stft.frame_times(len(spectra))

shared = {"divergence": "kl", "concentration": 16}
models = {
    "HMM, block EM": bs.OnlineHMM(12, **shared),
    "HMM, incremental EM": bs.OnlineHMM(12, **shared, algorithm="incremental"),
    "HSMM, block EM": bs.OnlineHSMM(12, **shared, duration=bs.NegativeBinomial(30, 0.6), fixed=["durations"]),
}
phrases = {"first phrase": (0, 4.3), "last phrase": (times[-1] - 4.3, times[-1])}

fig, axes = plt.subplots(4, 2, figsize=(10, 6), sharex="col", height_ratios=[3, 1, 1, 1], layout="constrained")
for ax, (phrase, span) in zip(axes[0], phrases.items(), strict=True):
    plot.plot_segments(truth, samples, sr=sr, span=span, legend=False, ax=ax)
    ax.set_title(phrase, loc="left")
for row, (name, model) in zip(axes[1:], models.items(), strict=True):
    labels = model.fit_predict(spectra)
    for ax, (start, end) in zip(row, phrases.values(), strict=True):
        plot.plot_segments(bs.Segmentation.from_frames(labels, times), span=(start, end), legend=False, ax=ax)
        shown = (start <= times) & (times < end)
        ax.set_title(f"{name}: AMI {metrics.ami(truth.labels_at(times[shown]), labels[shown]):.2f}", loc="left")
for ax in axes.flat:
    ax.label_outer()
plt.show()
