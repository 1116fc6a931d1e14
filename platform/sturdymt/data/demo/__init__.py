"""A synthetic English-German corpus that needs no download."""
