"""The SturdyMT platform: data, training, sweeps, tracking and reports."""
