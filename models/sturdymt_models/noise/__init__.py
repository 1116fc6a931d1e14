"""Noise kinds, and applying them at a rate."""
