"""``python -m bregman_seg`` is the ``bregman-seg`` command."""

from bregman_seg.cli import main

if __name__ == "__main__":
    main()
