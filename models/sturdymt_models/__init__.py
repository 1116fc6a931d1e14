"""The science of SturdyMT: segmentation, architectures, objectives, noise and search."""
