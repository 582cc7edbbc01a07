"""A start for a chain from whole segments, and the choice of its structure: free, events or a cycle."""
