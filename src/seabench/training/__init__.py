"""PyTorch networks, losses, the training loop and export (extra: train)."""
