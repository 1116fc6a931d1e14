"""Side-by-side benchmarks. `make bench` runs them, and docs/performance.md explains them."""
