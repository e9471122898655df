"""Tests that ask how likely a model finds a text: graph, crows, stereoset and perplexity."""
