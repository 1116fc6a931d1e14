# How much does noise hurt, and how much does each method win back?
# The corpus and the direction come from params.yaml or the command line.
grid:
  method: [baseline, continued, ft, taft, cd, dcd]
