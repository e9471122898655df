"""Fits a bias penalty for one generator."""
