"""The papers' baselines that need PyTorch to run, and the making of their tables."""
