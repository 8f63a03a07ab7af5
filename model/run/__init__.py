"""Fast evaluation of a Program, and free runs of a series."""
