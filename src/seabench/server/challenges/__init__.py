"""What an organiser writes, and how it is validated and loaded."""
