"""Files to typed arrays and back."""
