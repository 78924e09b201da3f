"""Inspect, convert, split and audit data sets."""
