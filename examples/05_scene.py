"""
An acoustic scene
=================

A telephone, keys, a door and a cough, with pauses between them. `~bregman_seg.Segmenter` is told only that sounds last
about 0.8 s. It labels the whole file first, and then the same audio live, from a cold start.
"""

import matplotlib.pyplot as plt

from bregman_seg import Segmenter, metrics, plot
from bregman_seg.datasets import make_scene

samples, sr, truth, _ = make_scene()
segmenters = {
    "Whole file": Segmenter(sr=sr, typical_duration=0.8, random_state=0),
    "Live": Segmenter(sr=sr, typical_duration=0.8, online=True, random_state=0),
}

fig, axes = plt.subplots(2, figsize=(9, 6), sharex=True, layout="constrained")
for ax, (name, segmenter) in zip(axes, segmenters.items(), strict=True):
    found = segmenter.fit_predict(samples)
    plot.plot_segments(found, samples, sr=sr, reference=truth, ax=ax)
    ax.set_title(f"{name}: AMI {metrics.ami(truth, found):.2f}", loc="left")
    ax.label_outer()

# %%
# The spectrum of each kind of sound.

plot.plot_state_spectra(segmenters["Whole file"])
plt.show()
