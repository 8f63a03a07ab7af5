"""Cores that evaluate the wavelets themselves, so that their parameters can change."""
