"""Pictures of recordings, results and fitted models.

Each ``plot_`` function draws on the `ax` that it is given, or on a new figure, and returns its artists. Up to 40
states, each has the same colour in all of them.
"""

from bregman_seg.plot.activity import plot_lanes, plot_posteriors
from bregman_seg.plot.chains import DurationArtists, plot_durations, plot_transitions
from bregman_seg.plot.emissions import plot_covariances, plot_state_spectra
from bregman_seg.plot.figures import result_figure, save_figure
from bregman_seg.plot.learning import plot_learning_curves
from bregman_seg.plot.onsets import SurpriseArtists, plot_embedding, plot_onsets, plot_surprise
from bregman_seg.plot.report import write_report
from bregman_seg.plot.segments import SegmentArtists, plot_segments
from bregman_seg.plot.spectrogram import plot_spectrogram

__all__ = [
    "DurationArtists",
    "SegmentArtists",
    "SurpriseArtists",
    "plot_covariances",
    "plot_durations",
    "plot_embedding",
    "plot_lanes",
    "plot_learning_curves",
    "plot_onsets",
    "plot_posteriors",
    "plot_segments",
    "plot_spectrogram",
    "plot_state_spectra",
    "plot_surprise",
    "plot_transitions",
    "result_figure",
    "save_figure",
    "write_report",
]
