"""The one training loop, on a DeepSpeed engine."""
