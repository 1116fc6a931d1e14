"""The SturdyMT platform: data, training, sweeps, tracking and reports."""

from sturdymt.environment import set_defaults

set_defaults()
