"""One file for each benchmark. Its `measure` gives what goes into benchmarks/out/NAME.json."""
