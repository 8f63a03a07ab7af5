"""`wavelut sweep`: many cores from one table, compared in a CSV file and in plots."""

MAX_POINTS = 10_000
