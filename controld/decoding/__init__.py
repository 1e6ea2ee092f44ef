"""From feature values to class scores, in NumPy alone."""
