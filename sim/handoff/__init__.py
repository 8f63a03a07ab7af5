"""Benches that users take away."""
