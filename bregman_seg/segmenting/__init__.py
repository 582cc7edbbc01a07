"""What segmenters share, whatever their data: sampling frames, marks, decoding in blocks, and live events."""
