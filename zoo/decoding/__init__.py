"""From a step cell to samples: token choice, the decode loop and Monte Carlo rollouts."""
