"""Label files: reading them without guessing, and writing them."""
