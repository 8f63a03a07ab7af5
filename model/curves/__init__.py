"""Cores with a bound on the error of every row, or without a reversal: docs/curves.md."""
