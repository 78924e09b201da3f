"""Seeded sea scenes with exact labels and telemetry."""
