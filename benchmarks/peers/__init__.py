"""The peers' side of each benchmark: scripts that run in the peers' environments, without SturdyMT."""
