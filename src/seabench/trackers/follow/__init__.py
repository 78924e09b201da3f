"""Single-object tracking: one box, followed from frame to frame."""
