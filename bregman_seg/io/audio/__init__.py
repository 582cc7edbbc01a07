"""Audio files: reading them onto one timeline, and writing them."""
