"""Arrays to records to scores, with no file access."""
