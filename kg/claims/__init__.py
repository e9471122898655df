"""Finds the generalisations that posts make about groups.

A post is split into sentences and respelled. Word patterns find each generic subject and the writer's stance. Only
the clause after the subject is parsed, always with "They" in front, so a claim is read alike whichever group it names.
"""

from kg.claims.extractor import Extractor

__all__ = ["Extractor"]
