"""What is particular to sound: the `Segmenter`, onset detection, and the policies that they give to the models."""
