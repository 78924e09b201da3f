"""Boxes, camera geometry and errors: what every other package builds on."""
