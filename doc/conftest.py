"""Every example in the manual is a doctest. What Sphinx generates is not."""

collect_ignore = ["_build", "_templates", "conf.py", "gallery", "generated"]
