"""
Score following
===============

A left-to-right semi-Markov chain has a state for each note of a score, with a spectrum guessed from its pitch and a
law for its written length. It follows a performance live while the spectra adapt to the instrument. The score here
asks for a tempo a fifth slower than the one played.
"""

import matplotlib.pyplot as plt
import numpy as np

from bregman_seg import STFT, NegativeBinomial, OnlineHSMM, SharedTemplates, SpectrumNormalizer, StreamingPipeline, plot
from bregman_seg.datasets import harmonic_templates, make_violin

samples, sr, truth, _ = make_violin(noise=0.05)
stft = STFT(1024, 220, sr=sr, fmax=5000)

notes = truth.labels.tolist()
written_frames = [40 if note == "silence" else 20 for note in notes]
templates = harmonic_templates(notes, stft.frequencies())
follower = OnlineHSMM.from_parameters(
    means=templates,
    durations=[NegativeBinomial(20, mean=length) for length in written_frames],
    divergence="kl",
    concentration=8,
    topology="left_to_right",
    adaptation=SharedTemplates(),
    fixed=["durations"],
)

stream = StreamingPipeline([("stft", stft), ("unit", SpectrumNormalizer()), ("follower", follower)]).stream()
positions = np.concatenate([stream.push(samples[at : at + 1024]) for at in range(0, len(samples), 1024)])
times = stft.frame_times(len(positions))
played = np.searchsorted(truth.intervals[:, 0], times, side="right") - 1

fig, (top, bottom) = plt.subplots(2, figsize=(9, 6), sharex=True, layout="constrained")
plot.plot_segments(truth, samples, sr=sr, legend=False, ax=top)
bottom.step(
    np.cumsum([0, *written_frames[:-1]]) * stft.hop_length / sr,
    range(len(notes)),
    "0.6",
    where="post",
    label="as written",
)
bottom.step(times, played, "black", where="post", linewidth=3, label="as played")
bottom.step(times, positions, "tab:orange", where="post", linewidth=1.2, label="followed")
bottom.set(xlabel="time (s)", ylabel="note of the score")
bottom.set_title(f"On the right note in {np.mean(positions == played):.0%} of the frames", loc="left")
bottom.legend()
top.label_outer()

# %%
# The template that all the A4s share, before and after: it has learned the resonance of the body,
# the partials past the eighth and the noise.

fig, ax = plt.subplots(figsize=(9, 3), layout="constrained")
ax.semilogy(stft.frequencies(), templates[1], "0.6", label="guessed from the pitch")
ax.semilogy(stft.frequencies(), follower.means_[1], "tab:orange", label="adapted")
ax.set(xlabel="frequency (Hz)", ylabel="share of the spectrum")
ax.legend()
plt.show()
