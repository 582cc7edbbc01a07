"""The cases that both ``asv`` and ``python -m asv_bench`` run."""
