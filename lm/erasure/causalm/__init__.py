"""CausaLM (Feder et al. 2021): a representation that has forgotten one concept, and classifiers with and without it."""
