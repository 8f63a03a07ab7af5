"""`wavelut sweep`: many cores from one table, compared in a CSV file and in plots."""

# The options for which a sweep takes a list of values.
AXES = ("method", "wavelet", "seed", "part", "max_luts", "bits", "rounding")
MAX_POINTS = 10_000
