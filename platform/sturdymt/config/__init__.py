"""Settings: composed by Hydra, then converted once to typed objects."""
