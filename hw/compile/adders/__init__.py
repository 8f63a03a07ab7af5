"""Lowers sums to adders."""
