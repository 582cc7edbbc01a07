"""
The hidden Markov onset picker
==============================

The paper's second stage. Five successive values of the surprise make a point, and a Markov model with six
full-covariance Gaussian states clusters those points with no labels. Entering one of the states marks an onset.
"""

import matplotlib.pyplot as plt

from bregman_seg import ICASurpriseOnset, plot
from bregman_seg.datasets import make_ostinato

samples, sr, _, onsets = make_ostinato(n_repeats=6, noise=0.003)
detector = ICASurpriseOnset.from_paper(sr, frame_length=160, random_state=0).fit(samples)
points, hmm = detector.embed(samples), detector.hmm_
states = hmm.predict(points)

# %%
# The surprise alone cannot tell an onset from its aftermath. Set against its previous value, onsets lie far above the
# diagonal.

fig, (left, right) = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
left.hist(points[:, 0], bins=60, log=True)
left.set(xlabel="surprise", ylabel="frames")
plot.plot_embedding(points, states, ax=right)
right.set(xlabel="surprise 10 ms before", ylabel="surprise")

# %%
# Each state's mean shape, and the ways in which it varies. Several states hold the same bump at different delays.

fig, (left, right) = plt.subplots(1, 2, figsize=(9, 4), width_ratios=[1, 2], layout="constrained")
plot.plot_state_spectra(hmm, ax=left)
left.set_xlabel("delay (frames)")
plot.plot_covariances(hmm, ax=right)

# %%
# As an onset passes through the window, the chain runs through those states in a cycle.

fig, (left, right) = plt.subplots(1, 2, figsize=(9, 3.6), layout="constrained")
plot.plot_transitions(hmm, ax=left)
found = detector.detect(samples)
around = abs(found.surprise_times - onsets[2] - 0.03) < 0.1
plot.plot_posteriors(hmm.predict_proba(points)[around], found.surprise_times[around], ax=right)
right.locator_params(axis="x", nbins=4)
right.set_title(f"One onset; state {detector.event_states_[0]} is the trigger", loc="left")

# %%
# The onsets that the trigger state gives.

artists = plot.plot_surprise(found.surprise, found.surprise_times, onsets=found.times, reference=onsets, span=(0, 9))
artists.surprise.axes.set_title(f"F-measure {detector.score(samples, onsets):.2f}", loc="left")
plt.show()
