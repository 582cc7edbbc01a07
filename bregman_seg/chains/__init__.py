"""How states follow each other: independently, or in a Markov or semi-Markov chain."""
