"""Peers that need packages of their own."""
