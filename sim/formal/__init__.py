"""Proofs of equivalence."""
