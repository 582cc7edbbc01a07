"""Save estimators as arrays plus versioned JSON, and load them without running code from the file."""

from bregman_seg.persistence.files import FORMAT_VERSION, load_model, save_model

__all__ = ["FORMAT_VERSION", "load_model", "save_model"]
