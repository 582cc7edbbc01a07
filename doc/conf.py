"""Sphinx settings. The build uses no network, so there is no intersphinx."""

from pathlib import Path

from bregman_seg import __version__

project = "bregman_seg"
author = "The bregman_seg developers"
copyright = author
version = release = __version__

extensions = ["sphinx.ext.autodoc", "sphinx.ext.autosummary", "numpydoc", "sphinx_gallery.gen_gallery"]
exclude_patterns = ["_build", "_templates"]
templates_path = ["_templates"]
default_role = "py:obj"

autodoc_typehints = "none"  # the docstrings give types with their shapes and units
numpydoc_show_class_members = False
numpydoc_class_members_toctree = False

sphinx_gallery_conf = {
    "examples_dirs": str(Path(__file__).parents[1] / "examples"),
    "gallery_dirs": "gallery",
    "filename_pattern": r"\.py$",
    "within_subsection_order": "FileNameSortKey",
    "abort_on_example_error": True,
    "download_all_examples": False,
    "write_computation_times": False,
    "capture_repr": (),  # a plot's artists are not output
}

html_theme = "alabaster"
html_theme_options = {"description": "Segments and onsets with no training data", "page_width": "1100px"}


def skip_foreign_members(app, what, name, member, skip, options):
    """Leave out what a class inherits from other packages, whose docstrings link into their own manuals."""
    home = getattr(getattr(member, "fget", member), "__module__", None) or ""
    return None if home.startswith(project) else True


def setup(app):
    app.connect("autodoc-skip-member", skip_foreign_members)
