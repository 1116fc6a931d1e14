# Which share of the loss should translation have in CD and DCD? β is 1 − α. The paper has α = 0.75 and 0.9.
# CD's MSE is small beside the translation loss, so it takes a low α for it to matter.
grid:
  method: [continued, ft, cd, dcd]
  method.alpha: [0.9, 0.75, 0.25, 0.02]
