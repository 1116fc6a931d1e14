"""Readers of parallel text, one for each family of file formats."""
