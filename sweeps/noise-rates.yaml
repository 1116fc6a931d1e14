# How much noise should training have? Each training rate is scored at each test rate.
grid:
  method: [continued, ft]
  noise.rate: [0.05, 0.1, 0.2, 0.3]
