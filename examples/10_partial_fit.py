"""
A partial_fit loop
==================

Audio arrives in blocks of 1,024 samples, as from a sound card. The pipeline learns from each block and labels the
frames that it completes. A state is born when a sound fits none, and keeps its number when the sound comes back.
"""

import matplotlib.pyplot as plt
import numpy as np

from bregman_seg import STFT, OnlineHSMM, Segmentation, SpectrumNormalizer, StreamingPipeline, plot
from bregman_seg.datasets import make_ostinato

samples, sr, truth, _ = make_ostinato(n_repeats=3, noise=0.003)
stft, model = STFT(2048, 512, sr=sr, n_mels=64), OnlineHSMM("auto", divergence="kl", concentration=4)
pipeline = StreamingPipeline([("stft", stft), ("unit", SpectrumNormalizer()), ("hsmm", model)])

labels, n_born = [], []
for start in range(0, len(samples), 1024):
    pipeline.partial_fit(samples[start : start + 1024])
    labels.extend(pipeline.labels_)
    n_born.append(model.n_states_ if labels else 0)

found = Segmentation.from_frames(labels, stft.frame_times(len(labels)), centered=True)
fig, (top, bottom) = plt.subplots(2, figsize=(9, 5), sharex=True, height_ratios=[3, 1], layout="constrained")
plot.plot_segments(found, samples, sr=sr, reference=truth, legend=False, ax=top)
bottom.step(np.arange(1, len(n_born) + 1) * 1024 / sr, n_born, where="post")
bottom.set(xlabel="time (s)", ylabel="states born", yticks=range(0, max(n_born) + 1, 2))
top.label_outer()
plt.show()
