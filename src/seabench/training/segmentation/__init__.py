"""Training the water, sky and obstacle segmenter."""
