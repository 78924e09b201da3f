"""Multi-object and single-object trackers."""
