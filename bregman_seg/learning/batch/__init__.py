"""Batch EM, its starts, and the choice among fits."""
