"""Video in, sightings and alerts out."""
