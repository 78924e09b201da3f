"""Training detectors: crops, networks, losses and the `train detector` recipe."""
