"""Tests of association: between vectors (seat, tan-celis) and between words in a corpus (pronouns)."""
