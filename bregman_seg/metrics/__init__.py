"""Scores against reference labels, and scorers that bring them to scikit-learn's model selection.

A model's own ``score``, ``aic`` and ``bic`` cannot compare different features, divergences or concentrations. These
can.
"""

from bregman_seg.metrics.scorers import Scorer, accuracy_scorer, ami_scorer, boundary_scorer, live_scorer, onset_scorer
from bregman_seg.metrics.scores import ami, boundary_f_measure, boundary_window, matched_accuracy, onset_f_measure

__all__ = [
    "Scorer",
    "accuracy_scorer",
    "ami",
    "ami_scorer",
    "boundary_f_measure",
    "boundary_scorer",
    "boundary_window",
    "live_scorer",
    "matched_accuracy",
    "onset_f_measure",
    "onset_scorer",
]
