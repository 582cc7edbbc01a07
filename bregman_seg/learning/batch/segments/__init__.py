"""A start for a chain from whole segments, and the choice of its structure: free, events or a cycle."""

from bregman_seg.learning.batch.segments.fitting import fit_structure, suits_structure

__all__ = ["fit_structure", "suits_structure"]
